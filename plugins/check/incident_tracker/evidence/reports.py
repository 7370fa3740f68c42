"""What pages, servers and commands report, masked and cut to size, in the one form that the tracker works with."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from vagus import Value, codec
from vagus.bus.topics.browser import Action, Behavior, Page, PageError
from vagus.bus.topics.incidents import Frame, Kind, ServerError
from vagus.bus.topics.problems import Journey, Problem, ProblemsReported
from vagus.plugins.check.incident_tracker.locating.markup import Clue, component_clues, control_clues, resource_clues
from vagus.plugins.check.shared.fingerprints import short_hash
from vagus.plugins.check.shared.page_errors import problem_of
from vagus.plugins.toolkit.source.stacks import StackFrame, parse_stack
from vagus.text import cut, mask_secrets

MAX_MESSAGE = 1000
MAX_LABEL = 200
#: An error that came by itself, this soon after a load, is taken to come after every load.
IDLE_MILLISECONDS = 30_000

#: The kind of a compile error, and the trigger of every one.
COMPILE = "compile"
CONTROLS = ("dead_click", "rage_click")
#: The kinds that a tool finds by reading or testing code. The others happen in the running app.
LISTED = ("command", "finding")
#: The sources that have no name of their own.
PAGE, SDK = "page", "sdk"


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
    triggers: tuple[str, ...] = ()
    delay: float = 0
    page: Page | None = None
    #: When the page saw it, in seconds; 0 for now.
    time: float = 0
    #: It was thrown while a hot update was applied.
    hot: bool = False
    url: str | None = None
    actions: tuple[Action, ...] = ()
    #: The one of `actions` that set it off.
    action: Action | None = None
    #: As in `ProblemsReported` and `Problem`. The run is given as its trigger.
    source: str = PAGE
    run: str = ""
    headline: str = ""
    cwd: str = ""
    conversation: str | None = None
    file: str = ""
    part: str = ""
    route: str = ""
    status: int | None = None
    logged: bool = False
    scripts: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    #: `ProblemsReported.code_at`. The code may be fresher, so this only tells a repeat from old code.
    least_code_at: float = 0

    @property
    def code_at(self) -> float:
        """How fresh the page's code is, in seconds since 1970; 0 if the sender does not say."""
        return self.page.code_at / 1000 if self.page else 0


def action_trigger(key: str) -> str:
    return f"action {label(key, 2 * MAX_LABEL)}"


def behavior_trigger(behavior: Behavior) -> str:
    """agent-aware's library sends no key."""
    return action_trigger(behavior.key or f"{behavior.selector} {behavior.name}")


def load_trigger(url: str) -> str:
    """The trigger that loading a page is, on whichever port it is served today."""
    return f"load {path_of(url)}"


def route_trigger(route: str) -> str:
    """The trigger that a server's request or job is."""
    return f"route {label(route)}"


def run_trigger(run: str) -> str:
    """The trigger that a source's run is. It may be a command, whose text is private, so only a hash is kept."""
    return f"command {short_hash(run.split())}" if run else ""


def triggers_of(journey: Journey) -> list[str]:
    """All that a journey set off. One that could no longer be made set off nothing."""
    if not (journey.steps or journey.coverage or journey.routes):
        return []
    steps = (action_trigger(step.key) for step in journey.steps)
    return [load_trigger(journey.url), *steps, *map(route_trigger, journey.routes)]


def path_of(url: str) -> str:
    return label(f"/{url.partition('://')[2].partition('/')[2]}", 2 * MAX_LABEL)


def is_within(part: str, scope: Sequence[str] | None) -> bool:
    """Whether a scope has a file or a test, or the folder, file or class that holds it."""
    if scope is None:
        return True
    holders = (one.replace("\\", "/").removeprefix("./").rstrip("/") for one in scope)
    return any(one in ("", ".", part) or part.startswith((f"{one}/", f"{one}::", f"{one}[")) for one in holders)


def from_problem(problem: Problem, event: ProblemsReported) -> Report:
    """A problem from any source."""
    frames = problem.frames or _frames_in(problem.stack)
    if not frames and problem.file and (problem.line or problem.kind in (COMPILE, *LISTED)):
        frames = (Frame(problem.file, problem.line or 0, problem.column, code=problem.code or None),)
    message, run = _message(problem.message) or "An error with no message", run_trigger(event.run)
    triggers = (run, problem.route and route_trigger(problem.route), COMPILE if problem.kind == COMPILE else "")
    is_resource = problem.kind == "resource"
    clues = resource_clues(message.rpartition(" ")[2][:MAX_LABEL]) if is_resource else component_clues(message)
    report = Report(
        problem.kind,
        message,
        frames,
        clues=tuple(clues),
        triggers=tuple(filter(None, triggers)),
        url=label(problem.route) or None,
        source=label(event.source),
        run=run,
        headline=label(event.headline),
        cwd=event.cwd,
        conversation=event.conversation,
        file=label(problem.file),
        part=label(problem.part, 2 * MAX_LABEL),
        route=label(problem.route),
        status=problem.status,
        logged=problem.logged,
        scripts=problem.scripts,
        outputs=tuple(map(label, event.outputs)),
        least_code_at=event.code_at,
    )
    return _in_journey(report, problem.step, event.journey) if event.journey else report


def from_page_error(error: PageError) -> Report:
    """An error in a person's page."""
    report = from_problem(problem_of(error), _FROM_A_PAGE)
    trigger, delay = ("", 0.0) if report.kind == COMPILE else _trigger_of(error)
    by_action = [action for action in error.actions if error.trigger and action.key == error.trigger.key]
    return replace(
        report,
        id=error.id,
        count=max(1, error.count),
        triggers=(*report.triggers, trigger) if trigger else report.triggers,
        delay=delay / 1000,
        page=error.page,
        time=error.timestamp / 1000,
        hot=report.kind != COMPILE and error.trigger is not None and error.trigger.type == "update",
        url=_url_of(error.page),
        actions=tuple(map(_short_action, error.actions)),
        action=_short_action(by_action[-1]) if by_action and trigger.startswith("action") else None,
    )


def from_behavior(behavior: Behavior) -> Report | None:
    """A dead or rage click. None for any other behavior, and for a click that threw: its error is the incident."""
    if behavior.type not in ("dead_click", "rage_click") or behavior.errors:
        return None
    action = _short_action(
        Action("click", behavior.selector, behavior.tag, behavior.name, behavior.timestamp, behavior.key)
    )
    control = f'{action.tag or "element"} "{action.name}"' if action.name else action.selector
    return Report(
        behavior.type,
        f"{control} did nothing when clicked{' repeatedly' if behavior.type == 'rage_click' else ''}",
        _frames_in(behavior.stack),
        clues=tuple(control_clues(action.selector, behavior.element_id, behavior.test_id, action.name)),
        id=behavior.id,
        triggers=(behavior_trigger(behavior),),
        page=behavior.page,
        time=behavior.timestamp / 1000,
        url=_url_of(behavior.page),
        actions=(action,),
        action=action,
    )


def from_server(errors: Iterable[ServerError]) -> ProblemsReported:
    """Errors that an SDK caught. The process may have others too."""
    problems = (
        Problem(one.message, kind=one.kind, frames=one.frames, route=one.route or "", logged=one.logged)
        for one in errors
    )
    return ProblemsReported(SDK, tuple(problems), complete=False)


def label(text: str, limit: int = MAX_LABEL) -> str:
    # Cut generously first: a secret that is cut in two would no longer be recognised.
    return mask_secrets(codec.well_formed(text[: 8 * limit]))[:limit] if text else ""


_FROM_A_PAGE = ProblemsReported(PAGE)


def _in_journey(report: Report, step: str, journey: Journey) -> Report:
    steps = tuple(map(_short_action, journey.steps))
    count = next((at for at, one in enumerate(journey.steps, 1) if step and one.key == step), 0)
    action = steps[count - 1] if count else None
    clues = report.clues
    if action and report.kind in CONTROLS:
        clues = tuple(control_clues(action.selector, None, None, action.name))
    return replace(
        report,
        clues=clues,
        triggers=(*report.triggers, action_trigger(step) if step else load_trigger(journey.url)),
        page=Page(url=journey.url, code_at=journey.started * 1000),
        url=label(journey.url),
        actions=steps[:count],
        action=action,
    )


def _trigger_of(error: PageError) -> tuple[str, float]:
    if error.trigger is None or error.page is None:
        return "", 0
    if error.trigger.type == "action":
        return action_trigger(error.trigger.key), 0
    delay = max(0, error.timestamp - error.page.code_at)
    if error.trigger.type in ("load", "update") or (not error.actions and delay < IDLE_MILLISECONDS):
        return load_trigger(error.page.url), min(delay, IDLE_MILLISECONDS)
    return "", 0


def _message(text: str) -> str:
    return cut(label(text, 2 * MAX_MESSAGE).strip(), MAX_MESSAGE)


def _url_of(page: Page | None) -> str | None:
    return label(page.url) if page and page.url else None


def _short_action(action: Action) -> Action:
    name = label(action.name) if action.name else None
    type_, tag = label(action.type, 20), label(action.tag, 40)
    return Action(type_, label(action.selector), tag, name, action.timestamp, label(action.key, 2 * MAX_LABEL))


@lru_cache(maxsize=64)  # a broken page sends the same stack again and again
def _frames_in(stack: str) -> tuple[Frame, ...]:
    return tuple(map(_frame, parse_stack(stack)))


def _frame(frame: StackFrame) -> Frame:
    return Frame(frame.url, frame.line, frame.column, frame.function)
