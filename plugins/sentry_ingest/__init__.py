"""Takes Sentry envelopes at ``/stream``, as Spotlight does, so that server errors become incidents too."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.sentry_ingest.actor import SentryIngest

    return [SentryIngest]
