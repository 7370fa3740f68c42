"""Alerts: one line that says something is wrong, for whoever wants to pass it on."""

from typing import Annotated, Any, Literal

import msgspec

from vagus.bus.messages import Event

Severity = Literal["warning", "critical"]


class AlertRaised(Event):
    """A detector found a problem. The built-in two publish this as they write their alert files."""

    topic = "alerts.raised"

    severity: Severity
    summary: Annotated[str, msgspec.Meta(description="One line for people")]
    type: Annotated[str, msgspec.Meta(description="error, frustration, or a plugin's own word")] = "custom"
    details: dict[str, Any] = msgspec.field(default_factory=dict)
