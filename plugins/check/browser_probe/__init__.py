"""The probe that tries the running app in a headless browser. Each journey through the app is a subject."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.check.browser_probe.actor import BrowserProbe
    from vagus.plugins.toolkit.needs import warn_without

    return [BrowserProbe, warn_without("page_script", say("without.browser", "browser_probe cannot try the app"))]
