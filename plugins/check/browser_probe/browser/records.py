"""What the page script reports in one visit, with the errors of workers, which it does not hear."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from playwright.async_api import Error

MOST_RECORDS = 100

_FRAME = re.compile(r"^ +at (?:.*\()?(\S+):(\d+):\d+\)?$", re.MULTILINE)


class Records:
    def __init__(self) -> None:
        self._records: list[tuple[str, dict[str, Any]]] = []
        #: Each error that the browser saw go uncaught once a worker had started, with the key of its step.
        self._uncaught: list[tuple[Error, str]] = []
        self.has_workers = False
        self._is_resizing = False
        self.errors_in_resizing = 0

    @contextmanager
    def resizing(self) -> Iterator[None]:
        """No desktop turns into a phone, so what a page throws then is only counted."""
        self._is_resizing = True
        try:
            yield
        finally:
            self._is_resizing = False

    def add(self, route: str, text: str) -> None:
        if self._is_resizing:
            self.errors_in_resizing += route == "errors"
        elif len(self._records) < MOST_RECORDS:
            self._records.append((route, json.loads(text)))

    def add_uncaught(self, error: Error, step: str) -> None:
        """A request that failed says nothing of the worker's code."""
        is_heard = self.has_workers and not self._is_resizing
        if is_heard and len(self._uncaught) < MOST_RECORDS and error.message != "Failed to fetch":
            self._uncaught.append((error, step))

    def errors(self) -> tuple[dict[str, Any], ...]:
        heard = [record for route, record in self._records if route == "errors"]
        unheard = [(error, step) for error, step in self._uncaught if _is_unheard(error, heard)]
        return (*heard, *(_record_of(number, error, step) for number, (error, step) in enumerate(unheard)))

    def has_an_error_after(self, step: str) -> bool:
        return any((error.get("trigger") or {}).get("key") == step for error in self.errors())

    def ends_with_a_dead_click(self) -> bool:
        clicks = [record for route, record in self._records if route == "behaviors"]
        return bool(clicks) and clicks[-1].get("type") == "dead_click"


def _is_unheard(error: Error, heard: list[dict[str, Any]]) -> bool:
    """Playwright does not say whose an error is. One of the page's own has been reported with its words or place."""
    frame = _FRAME.search(error.stack or "")
    if frame is None:
        return False
    told = [record["error"] for record in heard]
    return not any(error.message in one["message"] or frame[0] in one.get("stack", "") for one in told)


def _record_of(number: int, error: Error, step: str) -> dict[str, Any]:
    return {
        "id": f"worker-{number}",
        "errorType": "unhandled_rejection",
        "kind": "rejection",
        "error": {"message": error.message, "name": error.name, "stack": error.stack},
        "trigger": {"type": "action", "key": step} if step else {"type": "load"},
    }
