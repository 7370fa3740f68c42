"""Serves the API of dsh-plugin-usage-analytics, for its clients, from what the analytics collector stores."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.toolkit.needs import warn_without
    from vagus.plugins.usage.dsh_api.actor import DshApi

    return [DshApi, warn_without("analytics_collector", say("without.usage_api", "dsh_api has no usage to serve"))]
