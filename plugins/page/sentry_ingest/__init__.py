"""Takes Sentry envelopes as Spotlight does, so that the errors which any Sentry SDK catches become incidents too."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.page.sentry_ingest.actor import SentryIngest
    from vagus.plugins.toolkit.needs import warn_without

    return [
        SentryIngest,
        warn_without("incident_tracker", say("without.sentry", "sentry_ingest refuses what SDKs send")),
    ]
