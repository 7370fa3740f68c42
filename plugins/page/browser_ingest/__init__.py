"""Takes the errors and behaviors that pages post, numbers and stores them, and then publishes them."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.page.browser_ingest.actor import BrowserIngest

    return [BrowserIngest]
