"""Takes Sentry envelopes at ``/stream``, as Spotlight does, so that server errors become incidents too."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.sentry_ingest.actor import SentryIngest

    return [SentryIngest]
