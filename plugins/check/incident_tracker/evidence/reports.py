"""What pages, servers and commands report, masked and cut to size, in the one form that the tracker works with."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec.structs import replace

from vagus import Value, codec
from vagus.bus.topics.browser import Action, Behavior, Page, PageError
from vagus.bus.topics.findings import Finding, RecordFindings
from vagus.bus.topics.incidents import Frame, Kind
from vagus.bus.topics.probes import Observation
from vagus.bus.topics.problems import Problem, ProblemsReported
from vagus.plugins.check.incident_tracker.locating.markup import Clue, component_clues, control_clues, resource_clues
from vagus.plugins.check.shared.evidence import TOOL_KINDS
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
#: The source that has no name of its own.
PAGE = "page"


class FromPage(Value, tag=True):
    """A person's page reported it."""

    page: Page | None = None
    #: When the page saw it, in seconds; 0 for now.
    time: float = 0
    #: It was thrown while a hot update was applied.
    hot: bool = False
    #: How many seconds after its trigger it came.
    delay: float = 0


class FromProbe(Value, tag=True):
    """A probe saw it, on a fresh load if it has a page."""

    page: Page
    #: One of the project's own checks saw it; and the check has found that it is not new.
    is_a_checks: bool = False
    is_old: bool = False
    #: As in `Problem`.
    part: str = ""


class Listed(Value, tag=True):
    """A plugin such as a linter listed it. A later list that leaves it out clears it."""

    #: As in `ProblemsReported` and `Problem`. The run is given as its trigger.
    run: str = ""
    part: str = ""
    cwd: str = ""
    headline: str = ""


class FromCommand(Listed):
    """It was in the output of a command that a conversation ran."""

    conversation: str = ""
    outputs: tuple[str, ...] = ()


class FromServer(Listed):
    """A server's output or an SDK in the app reported it."""

    logged: bool = False
    #: `ProblemsReported.code_at`. The code may be fresher, so this only tells a repeat from old code.
    code_at: float = 0


Origin = FromPage | FromProbe | Listed | FromCommand | FromServer


class Report(Value):
    """One problem as it was reported, not yet located."""

    kind: Kind
    message: str
    origin: Origin
    source: str = PAGE
    frames: tuple[Frame, ...] = ()
    #: What to search the source for if the frames lead nowhere.
    clues: tuple[Clue, ...] = ()
    #: The reporter's id for this occurrence.
    id: str | None = None
    count: int = 1
    #: What has to run again, without the problem, to show that it is fixed.
    triggers: tuple[str, ...] = ()
    url: str | None = None
    actions: tuple[Action, ...] = ()
    #: The one of `actions` that set it off.
    action: Action | None = None
    #: As in `Problem`.
    file: str = ""
    route: str = ""
    status: int | None = None
    scripts: tuple[str, ...] = ()

    @property
    def page(self) -> Page | None:
        return None if isinstance(self.origin, Listed) else self.origin.page

    @property
    def part(self) -> str:
        return "" if isinstance(self.origin, FromPage) else self.origin.part

    @property
    def cwd(self) -> str:
        return self.origin.cwd if isinstance(self.origin, Listed) else ""

    @property
    def is_hot(self) -> bool:
        return isinstance(self.origin, FromPage) and self.origin.hot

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


def triggers_of(url: str, observation: Observation) -> list[str]:
    """All that a probe's visit set off."""
    steps = (action_trigger(step.key) for step in observation.steps)
    return [load_trigger(url), *steps, *map(route_trigger, observation.routes)]


def path_of(url: str) -> str:
    return label(f"/{url.partition('://')[2].partition('/')[2]}", 2 * MAX_LABEL)


def is_within(part: str, scope: Sequence[str] | None) -> bool:
    """Whether a scope has a file or a test, or the folder, file or class that holds it."""
    if scope is None:
        return True
    holders = (one.replace("\\", "/").removeprefix("./").rstrip("/") for one in scope)
    return any(one in ("", ".", part) or part.startswith((f"{one}/", f"{one}::", f"{one}[")) for one in holders)


def from_list(problem: Problem, event: ProblemsReported) -> Report:
    """A problem that a source has published."""
    run, part, headline = run_trigger(event.run), label(problem.part, 2 * MAX_LABEL), label(event.headline)
    origin = Listed(run, part, event.cwd, headline)
    if event.conversation:
        origin = FromCommand(run, part, event.cwd, headline, event.conversation, tuple(map(label, event.outputs)))
    elif problem.kind not in TOOL_KINDS:
        origin = FromServer(run, part, event.cwd, headline, problem.logged, event.code_at)
    report = _report_of(problem, origin, label(event.source))
    return replace(report, triggers=(run, *report.triggers) if run else report.triggers)


def from_probe(problem: Problem, probe: str, url: str, started: float, steps: Sequence[Action] = ()) -> Report:
    report = _report_of(problem, FromProbe(Page(url=url, code_at=started * 1000)), label(probe))
    if not url:
        return report
    count = next((at for at, one in enumerate(steps, 1) if problem.step and one.key == problem.step), 0)
    actions = tuple(map(_short_action, steps[:count]))
    action = actions[-1] if actions else None
    if action and report.kind in CONTROLS:
        report = replace(report, clues=tuple(control_clues(action.selector, None, None, action.name)))
    trigger = action_trigger(problem.step) if problem.step else load_trigger(url)
    return replace(report, triggers=(*report.triggers, trigger), url=label(url), actions=actions, action=action)


def from_finding(finding: Finding, run: RecordFindings) -> Report:
    source, steps = run.check.name if run.check else run.probe, run.observation.steps if run.observation else ()
    problem = run.problems[finding.fingerprint]
    report = from_probe(problem, source, run.url, run.started, steps)
    assert report.page
    part = label(problem.part, 2 * MAX_LABEL)
    return replace(report, origin=FromProbe(report.page, bool(run.check), finding.standing != "new", part))


def from_page_error(error: PageError) -> Report:
    """An error in a person's page."""
    problem = problem_of(error)
    trigger, delay = ("", 0.0) if problem.kind == COMPILE else _trigger_of(error)
    is_hot = problem.kind != COMPILE and error.trigger is not None and error.trigger.type == "update"
    report = _report_of(problem, FromPage(error.page, error.timestamp / 1000, is_hot, delay / 1000), PAGE)
    by_action = [action for action in error.actions if error.trigger and action.key == error.trigger.key]
    return replace(
        report,
        id=error.id,
        count=max(1, error.count),
        triggers=(*report.triggers, trigger) if trigger else report.triggers,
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
        origin=FromPage(behavior.page, behavior.timestamp / 1000),
        frames=_frames_in(behavior.stack),
        clues=tuple(control_clues(action.selector, behavior.element_id, behavior.test_id, action.name)),
        id=behavior.id,
        triggers=(behavior_trigger(behavior),),
        url=_url_of(behavior.page),
        actions=(action,),
        action=action,
    )


def label(text: str, limit: int = MAX_LABEL) -> str:
    # Cut generously first: a secret that is cut in two would no longer be recognised.
    return mask_secrets(codec.well_formed(text[: 8 * limit]))[:limit] if text else ""


def _report_of(problem: Problem, origin: Origin, source: str) -> Report:
    frames = problem.frames or _frames_in(problem.stack)
    if not frames and problem.file and (problem.line or problem.kind in (COMPILE, *TOOL_KINDS)):
        frames = (Frame(problem.file, problem.line or 0, problem.column, code=problem.code or None),)
    message = _message(problem.message) or "An error with no message"
    triggers = (problem.route and route_trigger(problem.route), COMPILE if problem.kind == COMPILE else "")
    is_resource = problem.kind == "resource"
    clues = resource_clues(message.rpartition(" ")[2][:MAX_LABEL]) if is_resource else component_clues(message)
    return Report(
        kind=problem.kind,
        message=message,
        origin=origin,
        source=source,
        frames=frames,
        clues=tuple(clues),
        triggers=tuple(filter(None, triggers)),
        url=label(problem.route) or None,
        file=label(problem.file),
        route=label(problem.route),
        status=problem.status,
        scripts=problem.scripts,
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
