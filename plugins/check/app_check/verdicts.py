"""Puts the verdict together: the tracker's incidents, the journeys' results, and what was not tried."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path

import trio

from vagus import Actor
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.changes import ListChanges
from vagus.bus.topics.check import JourneyResult, Unchecked, Verdict
from vagus.bus.topics.incidents import Incident, ListIncidents
from vagus.plugins.check.browser_probe import server_code, unchecked
from vagus.plugins.check.browser_probe.checker import App, Checker
from vagus.plugins.check.browser_probe.edits import Edit, list_edits
from vagus.plugins.check.browser_probe.journeys import CUT_SHORT, Journey
from vagus.plugins.check.browser_probe.judging import key_of_message
from vagus.plugins.check.browser_probe.servers import BUNDLERS
from vagus.plugins.toolkit.source.files import read_source
from vagus.text import mask_secrets, plain

#: A changed file that nothing ran is named for a working day. After that it is part of the app as it is.
CHANGE_SECONDS = 8 * 3600.0
MOST_NOTICED = 3

_WEB_PACKAGE = re.compile(r'"(?:vite|next|nuxt|astro|webpack-dev-server|react-scripts|@angular/core|express)"\s*:')


async def verdict_of(owner: Actor, checker: Checker, began: float, spent: float | None = None) -> Verdict:
    """`spent` is the budget, if it ran out before the check ended."""
    app = checker.app
    if app is None:
        reason = checker.obstacle if spent is None else unchecked.spent_budget(spent)
        return Verdict(
            "unchecked", unchecked=(Unchecked(None, reason),), seconds=_since(owner, began), time=owner.now()
        )
    incidents = [one for one in (await owner.ask(ListIncidents(checked=True, limit=200))).incidents if not one.noise]
    problems = tuple(one for one in incidents if not one.baseline)
    _mark_failed(app, problems)
    recent = ListChanges(app.book.since, after=owner.now() - CHANGE_SECONDS, detail=True)
    untried = await trio.to_thread.run_sync(_untried, owner, checker, app, await list_edits(owner, recent))
    if spent is not None:
        untried = [Unchecked(None, unchecked.spent_budget(spent))]
    ran = [journey for journey in app.book.journeys.values() if journey.last]
    return Verdict(
        "broken" if problems else "unchecked" if untried or unchecked.is_blind(app.book) else "ok",
        problems,
        (*untried, *unchecked.of_the_app(app.book)),
        tuple(dict.fromkeys(mask_secrets(app.server.origin + journey.place) for journey in ran)),
        _since(owner, began),
        tuple(one for one in incidents if one.baseline),
        tuple(map(_result_of, ran)),
        owner.now(),
        origins=app.origins,
        writes_to=app.writes_to,
    )


def notice_of(verdict: Verdict, query: GatherNotes, *, is_blind: bool) -> Note | None:
    """For the person, at a stop: what the check could not try of this conversation's changes."""
    own = [one for one in verdict.unchecked if one.file in query.edited]
    general = [one for one in verdict.unchecked if one.file is None] if is_blind else []
    parts = [f"{plain(one.file)}: {one.reason}" if one.file else one.reason for one in own or general]
    news = [part for part in parts if f"unchecked {part}" not in query.heard]
    if not news:
        return None
    rest = f" `vagus check` names {len(news) - MOST_NOTICED} more." if len(news) > MOST_NOTICED else ""
    text = f"Unchecked: {'. '.join(news[:MOST_NOTICED])}.{rest}"
    key, *others = (f"unchecked {part}" for part in news)
    return Note(key, text, "unchecked", for_person=True, keep=False, covers=tuple(others))


def looks_like_a_web_app(root: Path) -> bool:
    """Whether a missing server is worth a word. This blocks."""
    packages = [
        read_source(file) or "" for pattern in ("package.json", "*/package.json") for file in root.glob(pattern)
    ]
    has_pages = any(
        any(root.glob(prefix + name)) for prefix in ("", "*/") for name in ("manage.py", "templates/*.html")
    )
    return has_pages or (root / "index.html").exists() or any(_WEB_PACKAGE.search(text) for text in packages)


def _untried(owner: Actor, checker: Checker, app: App, edits: Sequence[Edit]) -> list[Unchecked]:
    commands = [" ".join(listener.command) for listener in checker.servers.listeners]
    has_own_server = any(not BUNDLERS.search(command) and "python" not in command.lower() for command in commands)
    covers_scripts = any(
        one.ran for journey in app.book.journeys.values() for run in journey.runs for one in run.coverage
    )
    has_server_code = app.book.renders_on_server or has_own_server or not covers_scripts
    is_referred_to = functools.partial(server_code.is_referred_to, owner.project.root)
    reasons = {
        edit.path: unchecked.of_an_edit(app.book, edit, has_server_code=has_server_code, is_referred_to=is_referred_to)
        for edit in edits
    }
    return [Unchecked(path, reason) for path, reason in sorted(reasons.items()) if reason]


def _mark_failed(app: App, problems: Sequence[Incident]) -> None:
    """The tracker may find a baseline's problem to be new: it is on a line that was just written, or it is back."""
    keys = {key_of_message(one.message) for one in problems}
    for journey in app.book.journeys.values():
        if journey.last and not journey.failed_step and keys & journey.last.problems:
            journey.failed_step = journey.name_of_last_step


def _result_of(journey: Journey) -> JourneyResult:
    is_limited = journey.last is not None and journey.last.is_limited_by(*CUT_SHORT, "outage", "failure")
    if journey.failed_step:
        return JourneyResult(journey.id, journey.name, "failed", journey.failed_step, journey.has_screenshot)
    return JourneyResult(journey.id, journey.name, "limited" if is_limited else "passed")


def _since(owner: Actor, began: float) -> float:
    return round(owner.now() - began, 2)
