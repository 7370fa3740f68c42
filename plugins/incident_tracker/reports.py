"""What pages, servers and commands report, in the one form that the tracker works with."""

import re
from functools import lru_cache
from typing import get_args

from vagus import Value
from vagus.bus.topics.browser import Action, Behavior, Page, PageError
from vagus.bus.topics.incidents import Frame, Kind, ServerError
from vagus.plugins.incident_tracker.fingerprints import short_hash
from vagus.plugins.incident_tracker.markup import Clue, control_clues, resource_clues
from vagus.plugins.toolkit.formats.outside_json import well_formed
from vagus.plugins.toolkit.source.stacks import StackFrame, find_traces, parse_stack
from vagus.text import cut, mask_secrets

MAX_MESSAGE = 1000
MAX_LABEL = 200
#: Of a command's output, only this much of the end is read; and of its failures, only the first few.
MAX_OUTPUT = 256 * 1024
MAX_TRACES = 10
#: An error that came by itself, this soon after a load, is taken to come after every load.
IDLE_MILLISECONDS = 30_000

#: The trigger of every compile error.
COMPILE = "compile"

_PAGE_KINDS: dict[str, Kind] = {
    kind: kind for kind in get_args(Kind) if kind in ("render", "request", "resource", COMPILE)
}
_ERROR_NAME = re.compile(r"(?:Uncaught )?([\w$]{1,80}(?:Error|Exception)): ")


class Report(Value):
    """One problem as it was reported, not yet located."""

    kind: Kind
    message: str
    frames: tuple[Frame, ...] = ()
    #: What to search the source for if the frames lead nowhere.
    clues: tuple[Clue, ...] = ()
    #: The reporter's id for this occurrence.
    id: str | None = None
    count: int = 1
    #: What has to run again, without the problem, to show that it is fixed; and how long that takes, in seconds.
    trigger: str = ""
    delay: float = 0
    page: Page | None = None
    #: When the page saw it, in seconds; 0 for now.
    time: float = 0
    url: str | None = None
    actions: tuple[Action, ...] = ()
    #: The one of `actions` that set it off.
    action: Action | None = None
    cwd: str = ""
    conversation: str | None = None


def action_trigger(behavior: Behavior) -> str:
    """The trigger that a click or edit is. agent-aware's library sends no key."""
    return f"action {behavior.key or f'{behavior.selector} {behavior.name}'}"[: 2 * MAX_LABEL]


def load_trigger(page: Page) -> str:
    """The trigger that loading a page is, on whichever port it is served today."""
    return f"load /{page.url.partition('://')[2].partition('/')[2]}"[: 2 * MAX_LABEL]


def route_trigger(route: str) -> str:
    """The trigger that a server's request or job is."""
    return f"route {_label(route)}"


def command_trigger(command: str) -> str:
    """The trigger that a command is. Its text is private, so only a hash is kept."""
    return f"command {short_hash(command.split())}"


def from_page_error(error: PageError) -> Report:
    """An error in a page."""
    kind = _PAGE_KINDS.get(error.kind, error.error_type)
    # Chrome starts a stack with the message, which may itself quote something that looks like a frame.
    stack = error.stack.replace(error.message, "", 1) if "\n" in error.message else error.stack
    frames = _frames_in(stack) if kind != COMPILE else ()
    if not frames and error.file and (error.line or kind == COMPILE):
        frames = (Frame(error.file, error.line or 0, error.column, code=error.code or None),)
    trigger, delay = (COMPILE, 0.0) if kind == COMPILE else _trigger_of(error)
    by_action = [action for action in error.actions if error.trigger and action.key == error.trigger.key]
    return Report(
        kind,
        _headline(error),
        frames,
        clues=tuple(resource_clues(error.message.rpartition(" ")[2][:MAX_LABEL])) if kind == "resource" else (),
        id=error.id,
        count=max(1, error.count),
        trigger=trigger,
        delay=delay / 1000,
        page=error.page,
        time=error.timestamp / 1000,
        url=_url_of(error.page),
        actions=tuple(map(_short_action, error.actions)),
        action=_short_action(by_action[-1]) if by_action and trigger.startswith("action") else None,
    )


def from_behavior(behavior: Behavior) -> Report | None:
    """A dead or rage click. None for any other behavior, and for a click that threw: its error is the incident."""
    if behavior.type not in ("dead_click", "rage_click") or behavior.errors:
        return None
    action = _short_action(Action("click", behavior.selector, behavior.tag, behavior.name, behavior.timestamp))
    control = f'{action.tag or "element"} "{action.name}"' if action.name else action.selector
    return Report(
        behavior.type,
        f"{control} did nothing when clicked{' repeatedly' if behavior.type == 'rage_click' else ''}",
        _frames_in(behavior.stack),
        clues=tuple(control_clues(action.selector, behavior.element_id, behavior.test_id, action.name)),
        id=behavior.id,
        trigger=action_trigger(behavior),
        page=behavior.page,
        time=behavior.timestamp / 1000,
        url=_url_of(behavior.page),
        actions=(action,),
        action=action,
    )


def from_server(error: ServerError) -> Report:
    """An error in a server process."""
    route = _label(error.route) if error.route else None
    trigger = route_trigger(error.route) if error.route else ""
    return Report("server", _message(error.message), error.frames, id=error.id, trigger=trigger, url=route)


def from_command(command: str, output: str, cwd: str, conversation: str | None) -> list[Report]:
    """The stack traces in a command's output. Nothing else of it is kept."""
    trigger = command_trigger(command)
    return [
        Report(
            "command",
            _message(trace.message) or "A command failed",
            tuple(map(_frame, trace.frames)),
            trigger=trigger,
            cwd=cwd,
            conversation=conversation,
        )
        for trace in find_traces(well_formed(output[-MAX_OUTPUT:]))[:MAX_TRACES]
    ]


def _trigger_of(error: PageError) -> tuple[str, float]:
    if error.trigger is None or error.page is None:
        return "", 0
    if error.trigger.type == "action":
        return f"action {error.trigger.key}"[: 2 * MAX_LABEL], 0
    delay = max(0, error.timestamp - error.page.code_at)
    if error.trigger.type in ("load", "update") or (not error.actions and delay < IDLE_MILLISECONDS):
        return load_trigger(error.page), min(delay, IDLE_MILLISECONDS)
    return "", 0


def _headline(error: PageError) -> str:
    message = error.message.removeprefix("Uncaught ")
    in_stack = _ERROR_NAME.match(error.stack)
    name = error.name or (in_stack[1] if in_stack else "")
    is_thrown = error.error_type != "console" and error.kind not in ("request", "resource", COMPILE)
    is_news = name not in ("", "Error") and not message.startswith(name)
    return _message(f"{name}: {message}" if is_thrown and is_news else message) or name or "An error with no message"


def _message(text: str) -> str:
    return cut(mask_secrets(text[: 8 * MAX_MESSAGE]).strip(), MAX_MESSAGE)


def _label(text: str) -> str:
    return mask_secrets(text[: 8 * MAX_LABEL])[:MAX_LABEL]


def _url_of(page: Page | None) -> str | None:
    return _label(page.url) if page and page.url else None


def _short_action(action: Action) -> Action:
    name = _label(action.name) if action.name else None
    return Action(
        action.type[:20], _label(action.selector), action.tag[:40], name, action.timestamp, _label(action.key)
    )


@lru_cache(maxsize=64)  # a broken page sends the same stack again and again
def _frames_in(stack: str) -> tuple[Frame, ...]:
    return tuple(map(_frame, parse_stack(stack)))


def _frame(frame: StackFrame) -> Frame:
    return Frame(frame.url, frame.line, frame.column, frame.function)
