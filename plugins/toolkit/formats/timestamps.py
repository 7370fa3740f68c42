"""Times in UTC, as the project's files and answers write them."""

from datetime import UTC, datetime


def iso_time(seconds: float, precision: str = "milliseconds") -> str:
    """As JavaScript writes it, with Z. ``precision`` may also be "seconds"."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec=precision).replace("+00:00", "Z")
