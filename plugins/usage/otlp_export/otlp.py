"""OTLP/HTTP with JSON: the body of a report, and one attempt to deliver it."""

import gzip
import hashlib
import hmac
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import vagus
from vagus import codec
from vagus.bus.topics.usage import UsageReport
from vagus.plugins.toolkit.formats.outside_json import object_in, text_in
from vagus.plugins.toolkit.usage.raw_json import object_of
from vagus.plugins.toolkit.web import http_client
from vagus.text import counted, mask_secrets, quoted

SIGNATURE_HEADER = "X-Vagus-Signature"
REQUEST_SECONDS = 10.0
REPLY_BYTES, MESSAGE_CHARS = 64 * 1024, 300
#: The specification allows a retry for these, and for a broken connection. Any other failure drops the report.
RETRYABLE = (429, 502, 503, 504)

_TOKEN_TYPES = ("input", "output", "cache_write", "cache_read")
FIELDS = (
    *("vagus.tokens{model,type}", "vagus.cost{model}", "vagus.tool.calls{tool}", "vagus.tool.errors{tool}"),
    *(
        "vagus.turns{agent}",
        "vagus.sessions{agent}",
        "vagus.incomplete{cause}",
        "service.name",
        "service.version",
        "host.id",
        "service.instance.id",
    ),
)

#: For each metric: its unit, and its points with their attributes.
Sums = dict[str, tuple[str, list[tuple[dict[str, str], float]]]]


def sums_of(by_model: UsageReport, by_tool: UsageReport, by_agent: UsageReport) -> Sums:
    models, tools, agents = by_model.rows, by_tool.rows, by_agent.rows
    gaps = {"dropped_events": by_agent.dropped_events, "pauses": len(by_agent.pauses)}
    tokens: list[Any] = [
        ({"model": row.key, "type": kind}, getattr(row, f"{kind}_tokens")) for row in models for kind in _TOKEN_TYPES
    ]
    return {
        "vagus.tokens": ("{token}", tokens),
        "vagus.cost": ("USD", [({"model": row.key}, row.cost_usd) for row in models if row.cost_usd is not None]),
        "vagus.tool.calls": ("{call}", [({"tool": row.key}, row.tool_calls) for row in tools]),
        "vagus.tool.errors": ("{call}", [({"tool": row.key}, row.tool_errors) for row in tools]),
        "vagus.turns": ("{turn}", [({"agent": row.key}, row.turns) for row in agents]),
        "vagus.sessions": ("{session}", [({"agent": row.key}, row.sessions) for row in agents]),
        "vagus.incomplete": ("{gap}", [({"cause": cause}, count) for cause, count in gaps.items() if count]),
    }


def levels_of(sums: Sums) -> dict[str, float]:
    """Each series' value, by a hash that does not name its model or tool."""
    return {
        hashlib.sha256(f"{name} {labels}".encode()).hexdigest()[:16]: value
        for name, (_, points) in sums.items()
        for labels, value in points
    }


def encode_report(sums: Sums, machine: str, start_ms: int, now_ms: int) -> bytes:
    """The sums are cumulative, so a report that arrives twice, or not at all, leaves the totals right."""

    def point(labels: Mapping[str, str], value: float) -> dict[str, Any]:
        # The specification prefers a string for a 64-bit integer, but some receivers silently drop that form.
        number = {"asDouble" if isinstance(value, float) else "asInt": value}
        times = {"startTimeUnixNano": f"{min(start_ms, now_ms)}000000", "timeUnixNano": f"{now_ms}000000"}
        return {"attributes": _attributes(labels), **times, **number}

    metrics = [
        {
            "name": name,
            "unit": unit,
            "sum": {"aggregationTemporality": 2, "isMonotonic": True, "dataPoints": [point(*one) for one in points]},
        }
        for name, (unit, points) in sums.items()
        if points
    ]
    resource = {
        "service.name": "vagus",
        "service.version": vagus.__version__,
        "host.id": machine,
        "service.instance.id": machine,
    }
    scope = {"scope": {"name": "vagus.usage"}, "metrics": metrics}
    return codec.encode(
        {"resourceMetrics": [{"resource": {"attributes": _attributes(resource)}, "scopeMetrics": [scope]}]}
    )


def compress(body: bytes) -> bytes:
    return gzip.compress(body, mtime=0)  # the same bytes each time, as the preview promises


def _attributes(labels: Mapping[str, str]) -> list[dict[str, Any]]:
    return [{"key": key, "value": {"stringValue": value}} for key, value in labels.items()]


class Outcome(NamedTuple):
    problem: str | None = None
    retry: bool = False
    #: What the receiver asked us to wait, in seconds.
    after: float = 0
    #: It took everything, and had this to say.
    warning: str | None = None


def deliver(endpoint: str, payload: bytes, key: str | None, extra: Mapping[str, str]) -> Outcome:
    """It blocks. No proxy is used and no redirect followed: the data goes where the user said, or nowhere."""
    url = urlsplit(endpoint)
    if not url.path.endswith("/v1/metrics"):
        url = url._replace(path=url.path.rstrip("/") + "/v1/metrics")
    headers = {**extra, "Content-Type": "application/json", "Content-Encoding": "gzip"}
    if key:
        headers[SIGNATURE_HEADER] = "sha256=" + hmac.new(key.encode(), payload, hashlib.sha256).hexdigest()
    try:
        reply = http_client.send(
            "POST", url.geturl(), seconds=REQUEST_SECONDS, max_bytes=REPLY_BYTES, headers=headers, body=payload
        )
    except http_client.NoReply as error:
        return Outcome(f"{url.hostname} cannot be reached: {error}", retry=True)
    if reply.is_success:
        return _partial_success(object_of(reply.body))
    message = text_in(object_of(reply.body), "message") or _plain_text(reply.body)
    problem = f"{url.hostname} answered {reply.status}{_quotation(message)}"
    return Outcome(problem, reply.status in RETRYABLE, _wait_in(reply.headers.get("retry-after", "")))


def _partial_success(said: dict[str, Any]) -> Outcome:
    """The count says whether points were lost. A message without one is only a warning."""
    partial = object_in(said, "partialSuccess") or object_in(said, "partial_success")
    count = str(partial.get("rejectedDataPoints") or partial.get("rejected_data_points"))  # a string or a number
    message = text_in(partial, "errorMessage") or text_in(partial, "error_message")
    if rejected := int(count[:20]) if count.isdecimal() else 0:
        return Outcome(f"The receiver rejected {counted(rejected, 'data point')}{_quotation(message)}")
    return Outcome(warning=f"The report was accepted, with a warning{_quotation(message)}" if message else None)


def _plain_text(body: bytes) -> str:
    """Some receivers explain in text, or in protobuf whatever they were sent. Its strings are readable as they are."""
    return "" if body.lstrip().startswith((b"<", b"{")) else body.decode(errors="ignore")


def _quotation(message: str) -> str:
    return f": {quoted(mask_secrets(message), MESSAGE_CHARS)}." if message.strip() else "."


def _wait_in(header: str) -> float:
    try:
        return float(header) if header.isdecimal() else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
