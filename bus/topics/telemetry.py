"""Sending usage totals to the user's own endpoint, with their consent."""

from vagus.bus.messages import Query, Value
from vagus.bus.topics.usage import READING_TIME


class TelemetryStatus(Value):
    #: There is both an endpoint and consent.
    enabled: bool
    endpoint: str | None
    #: The names of the metrics and attributes that a report holds.
    fields: tuple[str, ...]
    queued: int
    last_error: str | None = None
    #: What the receiver had to say of a report that it took whole.
    last_warning: str | None = None


class GetTelemetry(Query[TelemetryStatus]):
    """Whether usage totals are being sent, and where."""

    topic = "telemetry.status"


class ConsentToTelemetry(Query[TelemetryStatus]):
    """Grant or withdraw consent to sending usage totals. Granting is refused while no endpoint is configured."""

    topic = "telemetry.consent"

    granted: bool


class TelemetryPreview(Value):
    enabled: bool
    fields: tuple[str, ...]
    #: The request's body, before and after gzip.
    body: str
    gzipped: bytes
    machine: str


class PreviewTelemetry(Query[TelemetryPreview]):
    """The exact bytes of the next report. Nothing is sent."""

    topic = "telemetry.preview"
    time_limit = READING_TIME


class TelemetrySent(Value):
    enabled: bool
    #: Reports that this request added to the queue, and their size before gzip.
    queued: int = 0
    bytes: int = 0
    #: Reports that are still in the queue after a first try.
    waiting: int = 0
    error: str | None = None
    warning: str | None = None


class SendTelemetry(Query[TelemetrySent]):
    """Queue a report now and try to send it, if the user has consented."""

    topic = "telemetry.send"
    time_limit = READING_TIME


class ClearTelemetry(Query[int]):
    """Drop the reports that are waiting to be sent, and say how many there were."""

    topic = "telemetry.clear"
