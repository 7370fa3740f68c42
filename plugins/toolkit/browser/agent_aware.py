"""agent-aware's record format, with the fields that the vagus page script adds, translated into messages."""

from typing import Any, Literal, get_args

from vagus import Refused, codec
from vagus.bus.topics.browser import (
    Action,
    Behavior,
    BehaviorType,
    ErrorType,
    Page,
    PageChanged,
    PageError,
    PageEventType,
    Trigger,
)
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, objects_in, text_in

Kind = Literal["behaviors", "errors"]
KINDS: tuple[Kind, ...] = get_args(Kind)

MAX_ID = 256
MAX_ACTIONS = 10
MAX_SCRIPTS = 30
#: Far more repeats than a page can throw between two posts.
MAX_COUNT = 1_000_000

_BEHAVIOR_TYPES, _ERROR_TYPES, _PAGE_EVENT_TYPES = get_args(BehaviorType), get_args(ErrorType), get_args(PageEventType)


def read_record(kind: Kind, record: dict[str, Any]) -> Behavior | PageError:
    """The message form of a record. Raises `Refused` if a field that gives it meaning is missing or wrong."""
    if not isinstance(record.get("timestamp", 0), int | float):
        raise Refused("timestamp must be a number of milliseconds")
    return _behavior(record) if kind == "behaviors" else _error(record)


def read_page_event(record: dict[str, Any]) -> PageChanged:
    """One item of ``POST /pages``."""
    page = _page(record)
    if page is None or not page.id:
        raise Refused("page.id must be a string")
    return PageChanged(
        type=_one_of(record, "type", _PAGE_EVENT_TYPES),
        page=page,
        timestamp=number_in(record, "timestamp"),
        errors=int(number_in(record, "errors")),
        broken=record.get("broken") is True,
    )


def _behavior(record: dict[str, Any]) -> Behavior:
    target, data = object_in(record, "target"), object_in(record, "data")
    identity, type_ = _id(record), _one_of(record, "type", _BEHAVIOR_TYPES)
    if not isinstance(target.get("selector"), str):
        raise Refused("target.selector must be a string")
    responded = data.get("responded", data.get("hasPageActivity"))
    return Behavior(
        id=identity,
        type=type_,
        timestamp=number_in(record, "timestamp"),
        selector=text_in(target, "selector"),
        tag=text_in(target, "tagName").lower(),
        name=text_in(target, "name") or None,
        element_id=text_in(target, "id") or None,
        test_id=text_in(target, "testId") or None,
        stack=text_in(target, "stack"),
        key=text_in(data, "key"),
        errors=int(number_in(data, "errors")) if "errors" in data else None,
        responded=responded if isinstance(responded, bool) else None,
        page=_page(record),
    )


def _error(record: dict[str, Any]) -> PageError:
    error, context, trigger = object_in(record, "error"), object_in(record, "context"), object_in(record, "trigger")
    identity, error_type = _id(record), _one_of(record, "errorType", _ERROR_TYPES)
    if not isinstance(error.get("message"), str):
        raise Refused("error.message must be a string")
    cause = text_in(trigger, "type")
    return PageError(
        id=identity,
        message=text_in(error, "message"),
        error_type=error_type,
        timestamp=number_in(record, "timestamp"),
        kind=text_in(record, "kind"),
        name=text_in(error, "name"),
        stack=text_in(error, "stack"),
        file=text_in(context, "url"),
        line=int(number_in(context, "line")) or None,
        column=int(number_in(context, "column")) or None,
        count=min(max(int(number_in(record, "count")), 1), MAX_COUNT),
        actions=tuple(map(_action, objects_in(record, "actions")[-MAX_ACTIONS:])),
        trigger=Trigger(cause, text_in(trigger, "key"), number_in(trigger, "delay")) if cause else None,
        page=_page(record),
        code=text_in(context, "code"),
        scripts=tuple(filter(None, (text_in(one, "url") for one in objects_in(record, "scripts")[:MAX_SCRIPTS]))),
    )


def _action(action: dict[str, Any]) -> Action:
    return Action(
        type=text_in(action, "type") or "click",
        selector=text_in(action, "selector"),
        tag=text_in(action, "tag"),
        name=text_in(action, "name") or None,
        timestamp=number_in(action, "timestamp"),
        key=text_in(action, "key"),
    )


def _page(record: dict[str, Any]) -> Page | None:
    if page := object_in(record, "page"):
        return Page(text_in(page, "id"), text_in(page, "url"), number_in(page, "codeAt"))
    session = text_in(record, "sessionId")  # agent-aware's library starts a session with each load
    return Page(session) if session else None


def _id(record: dict[str, Any]) -> str:
    value = record.get("id")
    if type(value) not in (str, int) or not 0 < len(str(value)) <= MAX_ID:
        raise Refused(f"id must be a string of 1 to {MAX_ID} characters")
    return codec.well_formed(str(value))


def _one_of(record: dict[str, Any], key: str, allowed: tuple[str, ...]) -> Any:
    if record.get(key) not in allowed:
        raise Refused(f"{key} must be one of {', '.join(allowed)}")
    return record[key]
