"""Reads a visit's outcome: what is wrong with the app, and what only a guard or an outage caused. No I/O."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote, urlsplit

from msgspec.structs import replace

from vagus import Refused, Value
from vagus.bus.topics.browser import PageError
from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.servers import ServerFault
from vagus.plugins.check.browser_probe.journeys import Journey, Limit, Run
from vagus.plugins.check.browser_probe.visits import ENDLESS_REPEATS, Outcome, Reply
from vagus.plugins.check.shared.guard.rules import READING_METHODS
from vagus.plugins.check.shared.guard.urls import origin_of, place_of, shape_of
from vagus.plugins.check.shared.page_errors import SCRIPT_NOT_LOADED, problem_of
from vagus.plugins.toolkit.browser.agent_aware import read_record
from vagus.plugins.toolkit.source.stacks import find_traces
from vagus.text import mask_secrets

#: No answer, or a proxy's word that there was none.
_UNREACHABLE = (0, 502, 503, 504)
_NOT_SIGNED_IN = (401, 403)
#: No made-up value explains these.
_NO_SUCH_ROUTE = (404, 405)
_MISSING_GLOBAL = re.compile(r"([\w$]+) is not defined|(?:window|globalThis)\.([\w$]+)\S* is not a")
_BLANK = "The page has gone blank"
#: All that a page shows of a module that does not compile, unless the dev server tells it more.
_FAILED_LOAD = re.compile(rf"{SCRIPT_NOT_LOADED}|^{_BLANK}")
_VARYING = re.compile(r"https?://\S+|\b[0-9a-f-]{8,}\b|\d+")


class Finding(Value):
    #: By their keys, which stay the same from run to run.
    problems: dict[str, Problem]
    limits: tuple[Limit, ...]
    #: The keys of the new problems that were left out, as mere effects of one that is listed.
    symptoms: frozenset[str] = frozenset()

    def confirms(self, first: "Finding", known: frozenset[str]) -> set[str]:
        """The new problems that an earlier visit showed too. Either visit may have seen only a symptom of the cause."""
        before = (first.problems.keys() | first.symptoms) - known
        new = self.problems.keys() - known
        # The symptoms of a compile error vary from one load to the next.
        if self.compile_errors(known) and any(map(_FAILED_LOAD.search, before)):
            return new
        return new if before & self.symptoms else new & before

    def compile_errors(self, known: frozenset[str]) -> dict[str, Problem]:
        return {key: one for key, one in self.problems.items() if one.kind == "compile" and key not in known}


class Judge(Value):
    origin: str
    #: What the server has printed since the visit began.
    faults: Sequence[ServerFault]
    #: Whether the project's own code declares a name.
    declares: Callable[[str], bool]
    #: The new ones that other visits to this code were told of, by their keys. Vite may tell only one tab.
    compile_errors: dict[str, Problem]

    def judge(self, journey: Journey, outcome: Outcome, known: frozenset[str]) -> Finding:
        problems = {key_of(problem): problem for problem in self._problems(journey, outcome)}
        limits = [*self._guarded(outcome), *_outages(journey, problems), *_sign_in_walls(journey, outcome)]
        good = journey.good or Run()
        needs_more_hosts = journey.good and foreign_scripts(outcome) - good.foreign_scripts
        if needs_more_hosts or any(limit.obstacle == "outage" for limit in limits):
            kept = {key: one for key, one in problems.items() if key in known or one.kind in ("compile", "server")}
            return Finding(kept, tuple(limits))
        # A page that waits for something that it will never get may well be blank.
        if set(problems) <= known and set(limits) <= set(good.limits):
            problems |= {key_of(problem): problem for problem in _changes_for_the_worse(journey, good, outcome)}
        if not journey.takes_baseline and any(map(_FAILED_LOAD.search, problems.keys() - known)):
            problems |= self.compile_errors
        causes = problems if journey.takes_baseline else _causes_only(problems, known)
        return Finding(causes, tuple(limits), frozenset(problems.keys() - causes.keys()))

    def _problems(self, journey: Journey, outcome: Outcome) -> Iterator[Problem]:
        if outcome.hang is not None:
            yield Problem("The page stopped responding, as in an endless loop", kind="runtime", stack=outcome.hang)
        for record in outcome.errors:
            with suppress(Refused):
                error = read_record("errors", record)
                assert isinstance(error, PageError)
                problem = problem_of(error)
                if not (self._follows_a_block(problem, outcome) or _is_a_refusal(problem)):
                    yield self._explained(problem, outcome)
        for reply in outcome.replies:
            if reply.is_page and _is_a_failed_page(reply, journey):
                route = route_of(reply, self.origin)
                message = f"{route} failed with status {reply.status}"
                problem = Problem(message, kind="request", route=route, status=reply.status, step=reply.step)
                yield self._explained(problem, outcome)
        repeats = Counter((reply.url, route_of(reply, self.origin)) for reply in outcome.replies)
        for (_, route), count in repeats.items():
            if count >= ENDLESS_REPEATS - 1:
                yield Problem(f"The page requests {route} again and again, as in an endless loop", kind="render")

    def _explained(self, problem: Problem, outcome: Outcome) -> Problem:
        """A 5xx in the server's own words, from its output or else from its error page."""
        if (problem.status or 0) < 500:
            return problem
        printed = [fault for fault in self.faults if fault.route == problem.route and fault.kind == "server"]
        if printed:
            return replace(problem, message=printed[-1].message, kind="server", frames=printed[-1].frames, stack="")
        bodies = [reply.body for reply in outcome.replies if route_of(reply, self.origin) == problem.route]
        if traces := [trace for body in bodies for trace in find_traces(_as_text(body)) if trace.message]:
            frames = tuple(Frame(one.url, one.line, one.column, one.function) for one in traces[-1].frames)
            return replace(problem, message=traces[-1].message, kind="server", frames=frames, stack="")
        return problem

    def _follows_a_block(self, problem: Problem, outcome: Outcome) -> bool:
        hosts = {urlsplit(one.url).netloc for one in outcome.blocked if one.refusal == "hosts"}
        if any(f"//{host}" in problem.message for host in hosts) or "/vagus.js" in problem.message:
            return True
        stopped = {urlsplit(one.asked or one.url).path for one in outcome.blocked if one.kind != "control"}
        if problem.kind == "resource" and any(problem.message.endswith((path, unquote(path))) for path in stopped):
            return True
        if re.search(r"socket", problem.message, re.IGNORECASE) and any(
            one.kind == "websocket" for one in outcome.blocked
        ):
            return True
        missing = _MISSING_GLOBAL.search(problem.message) if foreign_scripts(outcome) else None
        return missing is not None and not self.declares(missing[1] or missing[2])

    def _guarded(self, outcome: Outcome) -> Iterator[Limit]:
        for one in outcome.blocked:
            is_picture = one.kind in ("image", "font", "stylesheet", "media")  # these hide no code
            if one.kind == "control":
                yield Limit(one.refusal, one.method)
            elif one.refusal != "hosts":
                obstacle = "unproven" if is_picture and one.refusal == "writes" else one.refusal
                yield Limit(obstacle, f"{one.method} {shape_of(urlsplit(one.url).path)}")
            elif not is_picture:
                yield Limit("hosts", urlsplit(one.url).netloc.rpartition("@")[2])


def key_of(problem: Problem) -> str:
    """Lenient on purpose: an old problem must stay old when its code is moved, or its server is started otherwise."""
    if (problem.status or 0) >= 500:
        return f"5xx {shape_of(problem.route)}"
    return key_of_message(problem.message)


def key_of_message(message: str) -> str:
    return _VARYING.sub("*", mask_secrets(message[:1000]).strip().partition("\n")[0])[:160]


def route_of(reply: Reply, origin: str) -> str:
    """As the page script words it."""
    other_origin = "" if origin_of(reply.url) == origin else origin_of(reply.url)
    return f"{reply.method} {other_origin}{urlsplit(reply.url).path}"


def foreign_scripts(outcome: Outcome) -> frozenset[str]:
    return frozenset(one.url.partition("?")[0] for one in outcome.blocked if one.kind == "script")


def seems_dead(journey: Journey, outcome: Outcome) -> bool:
    """The control has worked before, and this time nothing was seen to happen."""
    was_pressed = journey.origin != "tour" and bool(journey.steps) and outcome.steps == journey.steps
    return was_pressed and bool(journey.good and journey.good.responded) and not outcome.responded


def _changes_for_the_worse(journey: Journey, good: Run, outcome: Outcome) -> Iterator[Problem]:
    """What is a problem only because it used to be otherwise."""
    step = outcome.steps[-1] if outcome.steps else None
    emptied = set(good.filled) & set(outcome.view.empty)
    if emptied and outcome.steps == journey.steps and place_of(outcome.view.url) == good.place:
        yield Problem(_BLANK, kind="render", step=step.key if step else "")
    elif step and seems_dead(journey, outcome) and outcome.dead:
        control = f'{step.tag} "{step.name}"' if step.name else step.selector
        yield Problem(f"{control} did nothing when clicked", kind="dead_click", step=step.key)


def _causes_only(problems: dict[str, Problem], known: frozenset[str]) -> dict[str, Problem]:
    """One mistake is one problem. What does not compile fails to load, and a failed request makes its caller throw."""
    new = [problem for key, problem in problems.items() if key not in known]
    ranks: tuple[Callable[[Problem], bool], ...] = (
        lambda one: one.kind == "compile",
        lambda one: one.kind == "server",
        lambda one: one.kind == "request" and not _is_a_page_error(one, new),
        # Vue warns of a missing prop before the template throws, and only the exception has the line.
        lambda one: one.kind in ("runtime", "unhandled_rejection"),
        lambda one: one.kind == "render",
    )
    causes = next((found for is_cause in ranks if (found := list(filter(is_cause, new)))), new)
    return {key: problem for key, problem in problems.items() if key in known or problem in causes[:1]}


def _is_a_page_error(problem: Problem, others: Sequence[Problem]) -> bool:
    """A framework that renders on the server answers 500, and throws the real error again in the page."""
    return not problem.stack and any(other.stack for other in others)


def _is_a_refusal(problem: Problem) -> bool:
    """The server turned down the visitor, or a made-up value."""
    status = problem.status or 0
    was_sent_values = bool(problem.step) and problem.route.partition(" ")[0] not in READING_METHODS
    is_of_values = (was_sent_values and status not in _NO_SUCH_ROUTE) or "[typed]" in problem.route
    return status in (*_NOT_SIGNED_IN, 429) or (400 <= status < 500 and is_of_values)


def _is_a_failed_page(reply: Reply, journey: Journey) -> bool:
    if reply.status == 400:  # a framework's own words, for a field that the form no longer sends
        return "<title>400 Bad Request</title>" in reply.body
    was_led_there = journey.origin in ("link", "control") and "vagus" not in urlsplit(reply.url).query
    return reply.status >= 500 or (reply.status in _NO_SUCH_ROUTE and (was_led_there or journey.good is not None))


def _outages(journey: Journey, problems: dict[str, Problem]) -> Iterator[Limit]:
    answered = journey.good.routes if journey.good else ()
    for problem in problems.values():
        if problem.kind == "request" and problem.status in _UNREACHABLE and problem.route in answered:
            yield Limit("outage", problem.route)


def _sign_in_walls(journey: Journey, outcome: Outcome) -> Iterator[Limit]:
    is_refused = any(reply.status in _NOT_SIGNED_IN and not reply.step for reply in outcome.replies if reply.is_page)
    was_sent_away = place_of(outcome.view.url).rstrip("/") != journey.place.rstrip("/")
    has_only_the_form = journey.origin == "entry" and len(outcome.view.links) <= 3
    is_asked = outcome.view.asks_password and (was_sent_away or has_only_the_form)
    if not journey.steps and (is_refused or is_asked):
        yield Limit("sign_in", journey.place)


def _as_text(body: str) -> str:
    """Werkzeug and Django put the plain traceback in a comment or a text area, and Express in a `pre`."""
    plain = re.findall(r"<!--\s*(Traceback.*?)-->|<textarea[^>]*>(.*?)</textarea>|<pre>(.*?)</pre>", body, re.DOTALL)
    text = "\n".join("".join(parts) for parts in plain) if plain else body
    return html.unescape(text.replace("<br>", "\n")).replace("\xa0", " ")
