"""Sentry's events and logs, translated into what the incident tracker takes."""

import re
from collections.abc import Container
from typing import Any

from vagus.bus.topics.incidents import Frame, Kind
from vagus.bus.topics.problems import Problem
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, objects_in, text_in
from vagus.text import mask_secrets

MAX_FRAMES = 100
MAX_TEXT = 4000
#: Of one event's exceptions, and of the members of its groups.
MAX_EXCEPTIONS = 200
MAX_MEMBERS = 10

_ERROR_LEVELS = ("error", "fatal")
#: A group's member has a source such as ``exceptions[0]``, and a mere cause one such as ``__context__``.
_MEMBER = re.compile(r"\w+\[\d+\]")
_ORIGIN = re.compile(r"https?://[^/]+")
_PACKAGED = (".java", ".kt", ".scala", ".groovy", ".py")

Record = dict[str, Any]


def errors_in(event: Record) -> list[Problem]:
    """The error that an event reports, or the members of its group. None for an event below error level."""
    in_page = is_from_a_page(event)
    route = "" if in_page else masked(event, "transaction")
    chain = (objects_in(object_in(event, "exception"), "values") or objects_in(event, "exception"))[-MAX_EXCEPTIONS:]
    errors = []
    for raised in _raised(chain):
        message = ": ".join(filter(None, [masked(raised, "type"), masked(raised, "value")]))
        stack = next((found for one in (raised, *reversed(chain)) if (found := _frames(one, event))), ())
        errors.append(Problem(message, frames=stack, route=route, kind=_page_kind(raised) if in_page else "server"))
    if not chain and event.get("level", "error") in _ERROR_LEVELS:
        entry = object_in(event, "logentry") or object_in(event, "message")
        message = masked(entry, "formatted") or masked(entry, "message") or masked(event, "message")
        threads = objects_in(object_in(event, "threads"), "values")
        stack = next((found for one in (event, *threads) if (found := _frames(one, event))), ())
        errors.append(Problem(message, frames=stack, route=route, kind="console" if in_page else "server", logged=True))
    return [error for error in errors if error.message]


def logged_error(log: Record, traces_with_errors: Container[str]) -> Problem | None:
    """One entry of a `log` item, if it is at error level."""
    attributes = {name: one.get("value") for name, one in object_in(log, "attributes").items() if isinstance(one, dict)}
    if text_in(log, "level").lower() not in _ERROR_LEVELS or not (message := masked(log, "body")):
        return None
    # An SDK that listens to the app's logger has already sent such a line as an event, with its stack.
    trace = text_in(log, "trace_id")
    if trace and trace in traces_with_errors and text_in(attributes, "sentry.origin").startswith("auto."):
        return None
    file, line = masked(attributes, "code.file.path"), int(number_in(attributes, "code.line.number"))
    function = masked(attributes, "code.function.name") or None
    frames = (Frame(file, line, function=function),) if file and line > 0 else ()
    in_page = "browser.name" in attributes or text_in(attributes, "sentry.sdk.name") == "sentry.javascript.browser"
    return Problem(message, frames=frames, kind="console" if in_page else "server", logged=True)


def is_from_a_page(event: Record) -> bool:
    """Node gives its own platform, and the other JavaScript servers name their runtime."""
    runtime = text_in(object_in(object_in(event, "contexts"), "runtime"), "name")
    is_nodes = text_in(object_in(event, "sdk"), "name") == "sentry.javascript.node"
    return event.get("platform") == "javascript" and runtime in ("", "browser") and not is_nodes


def masked(record: Record, key: str) -> str:
    return mask_secrets(text_in(record, key)[: 4 * MAX_TEXT])[:MAX_TEXT]


def _raised(chain: list[Record]) -> list[Record]:
    """The last of a chain is the one that was raised, and the rest are its causes. A group stands for its members."""
    waiting, others, found = chain[-1:], chain[:-1], []
    while waiting:
        exception = waiting.pop()
        members = [other for other in others if _is_member(other, exception)]
        others = [other for other in others if not _is_member(other, exception)]
        waiting += members
        if not members:
            found.append(exception)
    return found[:MAX_MEMBERS]


def _is_member(exception: Record, group: Record) -> bool:
    own, groups = object_in(exception, "mechanism"), object_in(group, "mechanism")
    is_child = groups.get("is_exception_group") is True and own.get("parent_id") == groups.get("exception_id", 0)
    # Java calls an exception with suppressed ones a group, but that one is the real error.
    is_wrapper = text_in(group, "type").endswith(("ExceptionGroup", "AggregateError", "AggregateException"))
    source = text_in(own, "source")
    return is_child and (bool(_MEMBER.fullmatch(source)) or (is_wrapper and not source))


def _page_kind(exception: Record) -> Kind:
    is_rejection = "unhandledrejection" in text_in(object_in(exception, "mechanism"), "type")
    return "unhandled_rejection" if is_rejection else "runtime"


def _frames(holder: Record, event: Record) -> tuple[Frame, ...]:
    return tuple(
        Frame(
            file=path,
            line=int(number_in(frame, "lineno")),
            column=int(number_in(frame, "colno")) or None,
            function=masked(frame, "function") or None,
            library=frame.get("in_app") is False,
            code=masked(frame, "context_line") or None,
        )
        for frame in reversed(objects_in(object_in(holder, "stacktrace"), "frames")[-MAX_FRAMES:])
        if (path := _path(frame, event)) and number_in(frame, "lineno") >= 1
    )


def _path(frame: Record, event: Record) -> str:
    path = masked(frame, "abs_path") or masked(frame, "filename")
    if path.startswith("app:///_next/"):  # Next.js's build folder, which a page loads from the app's server
        origin = _ORIGIN.match(text_in(object_in(event, "request"), "url")) if is_from_a_page(event) else None
        return path.replace("app:///_next", f"{origin[0]}/_next" if origin else ".next", 1)
    if path.startswith("app:///"):  # an SDK's name for the app's own folder
        return path.removeprefix("app:///")
    if path.endswith(_PACKAGED) and "/" not in path and "\\" not in path:  # only the module tells such files apart
        package = masked(frame, "module").split(".")
        return "/".join([*filter(None, package if path == "__init__.py" else package[:-1]), path])
    return path
