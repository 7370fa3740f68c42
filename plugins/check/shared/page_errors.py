"""A page's error as a problem, whether a person's page or the check's own browser caught it."""

import re

from vagus.bus.topics.browser import PageError
from vagus.bus.topics.incidents import Kind
from vagus.bus.topics.problems import Problem

#: A pattern for what a page says when one of its scripts does not arrive.
SCRIPT_NOT_LOADED = r"^<script> failed to load|dynamically imported module"

_KINDS: dict[str, Kind] = {"render": "render", "request": "request", "resource": "resource", "compile": "compile"}
_ERROR_NAME = re.compile(r"(?:Uncaught )?([\w$]{1,80}(?:Error|Exception)): ")
_REQUEST = re.compile(r"(\w+ .*) failed(?: with status (\d{3})|: no response)")
#: webpack replaces a module that does not compile with one that throws the compiler's words.
_STAND_IN = re.compile(r"(?=Module parse failed)|Module build failed.*\s+")
_STAND_IN_PLACE = re.compile(r"\((\d{1,9}):(\d{1,9})\)$", re.MULTILINE)
_MARKED_LINE = re.compile(r"^> *\d+ \|(.*)", re.MULTILINE)
#: The module is the frame's function, or with an `eval` devtool the end of its URL.
_MODULE_IN_FRAME = re.compile(r"^ +at (?:Object\.)?(?:([^()\n]+\.\w+) \(|.*?/(\./[^?()\n]+?\.\w+)[?:])", re.MULTILINE)


def problem_of(error: PageError) -> Problem:
    if compile_error := _behind_a_stand_in(error):
        return compile_error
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


def _behind_a_stand_in(error: PageError) -> Problem | None:
    """Worded as the dev server's socket words it, so that the two are one incident."""
    preamble = _STAND_IN.match(error.message)
    module = _MODULE_IN_FRAME.search(error.stack) if preamble else None
    if not preamble or not module:
        return None
    words = error.message[preamble.end() :]
    place = _STAND_IN_PLACE.search(words)
    line, column = (int(place[1]), int(place[2]) + 1) if place else (None, None)
    marked = _MARKED_LINE.search(words)
    code = marked[1] if marked else ""
    return Problem(words.partition("\n")[0], module[1] or module[2], line, column, "compile", code=code)


def _headline(error: PageError) -> str:
    message = error.message.removeprefix("Uncaught ").strip()
    in_stack = _ERROR_NAME.match(error.stack)
    name = error.name or (in_stack[1] if in_stack else "")
    is_thrown = error.error_type != "console" and error.kind not in ("request", "resource", "compile")
    if is_thrown and name not in ("", "Error") and not message.startswith(name):
        return f"{name}: {message}"
    return message or name
