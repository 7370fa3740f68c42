"""Serves the API of dsh-plugin-usage-analytics, for its clients, from what the analytics collector stores."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.toolkit.needs import warn_without
    from vagus.plugins.usage.dsh_api.actor import DshApi

    return [DshApi, warn_without("analytics_collector", "dsh_api has no usage to serve")]
