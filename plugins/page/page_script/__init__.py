"""Serves ``/vagus.js``: the script that reports a page's errors, dead controls and hot updates."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.page.page_script.actor import PageScript

    return [PageScript]
