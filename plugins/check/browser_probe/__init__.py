"""The probe that tries the running app in a headless browser. Each journey through the app is a subject."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.check.browser_probe.actor import BrowserProbe

    return [BrowserProbe]
