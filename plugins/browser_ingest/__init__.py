"""Takes the errors and behaviors that pages post, numbers and stores them, and then publishes them."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.browser_ingest.routes import BrowserIngest

    return [BrowserIngest]
