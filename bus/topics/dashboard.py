"""Getting into the dashboard."""

from vagus.bus.messages import Query, Value

#: How a pass begins. A browser gets one in place of the daemon's token, and sends it in the same header.
PASS_PREFIX = "tab-"


class DashboardLink(Value):
    url: str


class MakeLink(Query[DashboardLink]):
    """A link that opens the dashboard once, within ten minutes."""

    topic = "dashboard.link"


class CheckPass(Query[None]):
    """Refused unless a browser's pass lets it use the API now."""

    topic = "dashboard.check_pass"
    private = True

    given: str
