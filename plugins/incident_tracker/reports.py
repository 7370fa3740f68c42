"""What pages, servers and commands report, in the one form that the tracker works with."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.browser import Action, Behavior, Page, PageError
from vagus.bus.topics.incidents import Frame, Kind, ServerError
from vagus.bus.topics.problems import Problem, ProblemsReported
from vagus.plugins.incident_tracker.fingerprints import short_hash
from vagus.plugins.incident_tracker.markup import Clue, control_clues, resource_clues
from vagus.plugins.toolkit.browser.problems import problem_of
from vagus.plugins.toolkit.source.stacks import StackFrame, parse_stack
from vagus.text import cut, mask_secrets

MAX_MESSAGE = 1000
MAX_LABEL = 200
#: An error that came by itself, this soon after a load, is taken to come after every load.
IDLE_MILLISECONDS = 30_000

#: The trigger of every compile error.
COMPILE = "compile"

PAGE, SERVER = "page", "server"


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
    source: str = PAGE
    headline: str = ""
    part: str = ""


def action_trigger(behavior: Behavior) -> str:
    """The trigger that a click or edit is. agent-aware's library sends no key."""
    return f"action {behavior.key or f'{behavior.selector} {behavior.name}'}"[: 2 * MAX_LABEL]


def load_trigger(page: Page) -> str:
    """The trigger that loading a page is, on whichever port it is served today."""
    return f"load /{page.url.partition('://')[2].partition('/')[2]}"[: 2 * MAX_LABEL]


def route_trigger(route: str) -> str:
    """The trigger that a server's request or job is."""
    return f"route {_label(route)}"


def run_trigger(run: str) -> str:
    """The trigger that a source's run is. It may be a command, whose text is private, so only a hash is kept."""
    return f"command {short_hash(run.split())}" if run else ""


def is_within(part: str, scope: Sequence[str] | None) -> bool:
    """Whether a scope has a file or a test, or the folder, file or class that holds it."""
    return scope is None or any(one in ("", ".", part) or part.startswith((f"{one}/", f"{one}::")) for one in scope)


def from_problem(problem: Problem, event: ProblemsReported) -> Report:
    """A problem from any source, masked and cut to size."""
    frames = problem.frames or _frames_in(problem.stack)
    if not frames and problem.file and (problem.line or problem.kind in (COMPILE, "finding")):
        frames = (Frame(problem.file, problem.line or 0, problem.column, code=problem.code or None),)
    return Report(
        problem.kind,
        _message(problem.message) or "An error with no message",
        frames,
        clues=tuple(resource_clues(problem.message.rpartition(" ")[2])) if problem.kind == "resource" else (),
        trigger=route_trigger(problem.route) if problem.route else run_trigger(event.run),
        url=_label(problem.route) or None,
        cwd=event.cwd,
        conversation=event.conversation,
        source=_label(event.source),
        headline=_label(event.headline),
        part=_label(problem.part),
    )


def from_page_error(error: PageError) -> Report:
    """An error in a page."""
    report = from_problem(problem_of(error), ProblemsReported(PAGE))
    trigger, delay = (COMPILE, 0.0) if report.kind == COMPILE else _trigger_of(error)
    by_action = [action for action in error.actions if error.trigger and action.key == error.trigger.key]
    return replace(
        report,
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


def from_server(errors: Iterable[ServerError]) -> ProblemsReported:
    """Errors in a server process, which may have others too."""
    problems = (Problem(one.message, kind="server", frames=one.frames, route=one.route or "") for one in errors)
    return ProblemsReported(SERVER, tuple(problems), complete=False)


def _trigger_of(error: PageError) -> tuple[str, float]:
    if error.trigger is None or error.page is None:
        return "", 0
    if error.trigger.type == "action":
        return f"action {error.trigger.key}"[: 2 * MAX_LABEL], 0
    delay = max(0, error.timestamp - error.page.code_at)
    if error.trigger.type in ("load", "update") or (not error.actions and delay < IDLE_MILLISECONDS):
        return load_trigger(error.page), min(delay, IDLE_MILLISECONDS)
    return "", 0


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
