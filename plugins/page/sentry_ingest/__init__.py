"""Takes Sentry envelopes as Spotlight does, so that the errors which any Sentry SDK catches become incidents too."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.page.sentry_ingest.actor import SentryIngest

    return [SentryIngest]
