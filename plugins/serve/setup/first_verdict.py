"""The first verdict in a few lines: what is covered, what was wrong already, and what would cover more."""

from collections.abc import Iterator, Sequence

from vagus import Terminal, Value
from vagus.bus.topics.check import CheckResult, Verdict
from vagus.bus.topics.incidents import Incident
from vagus.bus.topics.logins import LoginStatus
from vagus.bus.topics.probes import ToolCheck
from vagus.bus.topics.trust import Command
from vagus.text import counted, cut, mask_secrets

SHOWN_PROBLEMS = 3
#: A probe says what it left out in a sentence, which names the command that would let it in.
_LOGIN_COMMAND, _WRITES_COMMAND = "`vagus check login`", "`vagus check allow-writes`"
_NOT_ITS_TURN = ("it has not run on the present code", "no change leads to it")


class FirstVerdict(Value):
    verdict: Verdict
    has_a_web_app: bool
    login: LoginStatus
    #: None if their plugin is switched off.
    checks: tuple[ToolCheck, ...] | None
    results: tuple[CheckResult, ...]
    untrusted: tuple[Command, ...]


def login_wall(verdict: Verdict) -> str:
    """Such as ``a login wall hides /orders.``. Empty if the check has met none."""
    walls = (one.reason for one in verdict.unchecked if not one.file and _LOGIN_COMMAND in one.reason)
    return next(walls, "").partition(_LOGIN_COMMAND)[0].strip()


def purposes_of(commands: Sequence[Command]) -> str:
    return ", ".join(dict.fromkeys(one.purpose for one in commands))


def show_coverage(terminal: Terminal, first: FirstVerdict) -> None:
    verdict = first.verdict
    in_the_app = [one for one in verdict.baseline if one.kind != "command"]  # a check's own line counts the others
    sections = {
        "Covered": list(_covered(first)),
        "New problems": _problems(verdict.problems),
        "Wrong already, so it holds no stop": _problems(in_the_app),
        "To cover more": list(_ways_to_cover_more(first)),
    }
    for heading, lines in sections.items():
        if lines:
            terminal.say(f"\n{heading}", "bold")
        for line in lines:
            terminal.say(f"  {line}")


def conclusion(first: FirstVerdict) -> str:
    verdict = first.verdict
    if verdict.verdict == "broken":
        return f"{counted(len(verdict.problems), 'problem')} came with recent changes. `vagus check` has the details."
    if verdict.verdict == "unchecked":
        if not (first.has_a_web_app or verdict.journeys or any(_covered(first))):
            return "there is no check that vagus can run here yet."
        gap = verdict.unchecked[0]
        return f"{gap.file}: {gap.reason}." if gap.file else f"{gap.reason.rstrip('.')}."
    return "this is the baseline that your agent's edits are now checked against."


def _covered(first: FirstVerdict) -> Iterator[str]:
    verdict = first.verdict
    requests = sum(one.noun == "request" and one.result != "not_run" for one in verdict.journeys)
    tried = [counted(count, noun) for count, noun in ((len(verdict.pages), "page"), (requests, "request")) if count]
    if tried:
        facts = [f"{' and '.join(tried)} at {', '.join(verdict.origins)}"]
        facts.append("with writes" if verdict.writes_to else "read-only")
        if first.login.user and not first.login.obstacle:
            facts.append(f"signed in as {first.login.user}")
        yield f"the app: {', '.join(facts)}"
    results = {one.name: one for one in first.results}
    for check in first.checks or ():
        if not check.obstacle:
            yield f"{check.name}: `{mask_secrets(check.command)}`{_outcome(results.get(check.name))}"


def _outcome(result: CheckResult | None) -> str:
    if result is None or (result.verdict == "unchecked" and result.reason in _NOT_ITS_TURN):
        return " runs after an edit. The first check did not get to it"
    if result.verdict == "broken":
        return " fails"
    if result.old:
        return f" has {counted(result.old, 'failure')} already. Only new ones hold a stop"
    return " passes" if result.verdict == "ok" else f" gave no result: {result.reason}"


def _problems(incidents: Sequence[Incident]) -> list[str]:
    lines = []
    for one in incidents[:SHOWN_PROBLEMS]:
        place = f"  ({one.location.file}:{one.location.line})" if one.location else ""
        lines.append(cut(" ".join(one.message.split()), 100) + place)
    if len(incidents) > SHOWN_PROBLEMS:
        lines.append(f"and {len(incidents) - SHOWN_PROBLEMS} more, which `vagus check` lists")
    return lines


def _ways_to_cover_more(first: FirstVerdict) -> Iterator[str]:
    verdict = first.verdict
    if purposes := purposes_of(first.untrusted):
        yield f"`vagus trust` lets it run the project's commands ({purposes})."
    if login_wall(verdict) and first.login.kind == "password":
        yield f"Some of the app turns {first.login.user} away. `vagus check login` takes another account, or a header."
    elif login_wall(verdict):
        yield "`vagus check login --user NAME --password-stdin` gets it past the login. For single sign-on, omit both."
    has_held_back_writes = any(_WRITES_COMMAND in one.reason for one in verdict.unchecked)
    if has_held_back_writes or (verdict.pages and not verdict.writes_to):
        yield f"{_WRITES_COMMAND} lets it submit forms. Point the app at data that you can spare."
    for check in first.checks or ():
        obstacle = str(check.obstacle)
        if obstacle and "`vagus trust`" not in obstacle:
            yield f"{check.name} is not run: {obstacle.rstrip('.')}."
    if first.checks == ():
        yield "No linter, type check or tests were found. [project_checks] commands in vagus.toml adds one."
