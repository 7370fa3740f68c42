"""Getting into the dashboard."""

from vagus.bus.messages import Query, Value


class DashboardLink(Value):
    url: str


class MakeLink(Query[DashboardLink]):
    """A link that opens the dashboard once, within ten minutes."""

    topic = "dashboard.link"
