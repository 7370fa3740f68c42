"""A page's error as a problem, whether a person's page or the check's own browser caught it."""

import re

from vagus.bus.topics.browser import PageError
from vagus.bus.topics.incidents import Kind
from vagus.bus.topics.problems import Problem

_KINDS: dict[str, Kind] = {"render": "render", "request": "request", "resource": "resource", "compile": "compile"}
_ERROR_NAME = re.compile(r"(?:Uncaught )?([\w$]{1,80}(?:Error|Exception)): ")
_REQUEST = re.compile(r"(\w+ .*) failed(?: with status (\d{3})|: no response)")


def problem_of(error: PageError) -> Problem:
    kind = _KINDS.get(error.kind, error.error_type)
    # Chrome starts a stack with the message, which may itself quote something that looks like a frame.
    stack = error.stack.replace(error.message, "", 1) if "\n" in error.message else error.stack
    request = _REQUEST.fullmatch(error.message) if kind == "request" else None
    return Problem(
        _headline(error),
        error.file,
        error.line,
        error.column,
        kind,
        stack="" if kind == "compile" else stack,
        route=request[1] if request else "",
        status=int(request[2] or 0) if request else None,
        step=error.trigger.key if error.trigger and error.trigger.type == "action" else "",
        code=error.code,
        scripts=error.scripts,
    )


def _headline(error: PageError) -> str:
    message = error.message.removeprefix("Uncaught ").strip()
    in_stack = _ERROR_NAME.match(error.stack)
    name = error.name or (in_stack[1] if in_stack else "")
    is_thrown = error.error_type != "console" and error.kind not in ("request", "resource", "compile")
    if is_thrown and name not in ("", "Error") and not message.startswith(name):
        return f"{name}: {message}"
    return message or name
