"""Puts a visit into the terms that every probe uses. No I/O."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from vagus.bus.topics.probes import Coverage, LineRange, Observation
from vagus.plugins.check.browser_probe import limits
from vagus.plugins.check.browser_probe.journeys import CUT_SHORT, Journey, Limit, Run
from vagus.plugins.check.browser_probe.problems import Reading, route_of
from vagus.plugins.check.browser_probe.runs import ServedFiles
from vagus.plugins.check.browser_probe.site_map import SiteMap
from vagus.plugins.check.browser_probe.visits import FileCoverage, Outcome, Reply
from vagus.plugins.check.shared import server_code
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, TEMPLATES, suffix_of
from vagus.plugins.check.shared.guard.urls import shape_of, split
from vagus.text import mask_secrets

_LAST_LINE = 10**9


class ChangedCode(NamedTuple):
    files: ServedFiles
    #: Of the recently changed files: those that run nowhere but in the page, and those that a server serves.
    page_only: frozenset[str]
    on_server: Collection[str]
    #: What the visit's requests ran there.
    requested: Sequence[Coverage]


def unanswered_in(outcome: Outcome) -> frozenset[str]:
    return frozenset(f"{method} {shape_of(split(url).path)}" for method, url in outcome.unanswered)


def requests_in(replies: Sequence[Reply]) -> dict[str, frozenset[str]]:
    """As in `Snapshot`."""
    requests: dict[str, frozenset[str]] = {}
    for reply in (one for one in replies if not one.is_page and one.status < 400):
        url = split(reply.url)
        query = f"?{re.sub(r'[0-9]+', '0', url.query)[:200]}" if url.query else ""
        key = mask_secrets(f"{reply.method} {shape_of(url.path)}{query}")
        requests[key] = requests.get(key, frozenset()) | reply.fields
    return requests


def observation_of(
    journey: Journey, run: Run, outcome: Outcome, reading: Reading, site: SiteMap, code: ChangedCode, origin: str
) -> Observation:
    hiding = [limit for limit in reading.limits if _may_hide_a_problem(limit, run, reading)]
    return Observation(
        problems=tuple(reading.problems.values()),
        coverage=tuple(_coverage(outcome, site, code)),
        limits=tuple(sorted({*(limit.what for limit in hiding), *_left_open(outcome, origin)})),
        cut_short=next(iter(limits.reasons_for(_what_stopped_it(journey, hiding, site))), ""),
        stale=dict(site.stale),
        inputs={f"{reply.method} {reply.url}": reply.shape for reply in outcome.replies if reply.shape},
        steps=outcome.steps,
        routes=tuple(dict.fromkeys(answered_in(outcome, origin))),
        picture=outcome.screenshot,
    )


def _left_open(outcome: Outcome, origin: str) -> list[str]:
    """Worded as in `routes`, so that a later run in which one is answered is seen to have got further."""
    return [route_of(Reply(method, url, 0, is_page=False), origin) for method, url in outcome.unanswered]


def _may_hide_a_problem(limit: Limit, run: Run, reading: Reading) -> bool:
    if limit.obstacle == "hosts":
        return reading.needs_more_hosts
    is_never_loaded = not run.place
    return is_never_loaded or limit.obstacle in (*CUT_SHORT, "unanswered", "outage") or limit.what.startswith("DELETE ")


def _what_stopped_it(journey: Journey, hiding: Sequence[Limit], site: SiteMap) -> list[Limit]:
    """A write that a page tries as it loads, such as a visit's count, does not keep its code from running."""
    parent = site.journeys.get(journey.parent or "")
    if journey.steps:
        before = parent.last.limits if parent and parent.last else ()
        return [limit for limit in hiding if limit not in before or limit.obstacle == "unanswered"]
    return [limit for limit in hiding if limit.obstacle in ("unanswered", "hosts")]


def answered_in(outcome: Outcome, origin: str) -> list[str]:
    """The requests whose handlers ran. One that was sent to the sign-in page did not get that far."""
    replies = [reply for reply in outcome.replies if reply.status < 400]
    return [route_of(reply, origin) for reply in replies if not (reply.location and outcome.view.asks_password)]


def _coverage(outcome: Outcome, site: SiteMap, code: ChangedCode) -> Iterator[Coverage]:
    in_page: dict[str, Coverage] = {}
    # A script is also listed as a file that was fetched, which says less.
    for served in sorted(outcome.coverage, key=lambda one: bool(one.ran_lines or one.skipped_lines)):
        if path := served.source or code.files.find(served.file):
            in_page[path] = _in_page(path, served)
    yield from in_page.values()
    yield from code.requested
    if site.renders_on_server:  # what the page skipped may have run in the server
        yield from (Coverage(path, loaded_only=True, inferred=True) for path in in_page.keys() & code.on_server)
    if outcome.hang is None:
        yield from server_code.not_run((code.page_only | site.stale.keys()) - in_page.keys())


def _in_page(path: str, served: FileCoverage) -> Coverage:
    suffix = suffix_of(path)
    if not (served.ran_lines or served.skipped_lines):
        return Coverage(path, loaded_only=suffix in SCRIPTS | COMPONENTS)
    if suffix in TEMPLATES:  # its markup was shown, and only its scripts can have been left out
        return Coverage(path, ran=_all_but(served.skipped_lines) + served.ran_lines, skipped=served.skipped_lines)
    return Coverage(path, ran=served.ran_lines, skipped=served.skipped_lines)


def _all_but(ranges: Sequence[LineRange]) -> tuple[LineRange, ...]:
    gaps, start = [], 1
    for first, last in sorted(ranges):
        if start < first:
            gaps.append((start, first - 1))
        start = max(start, last + 1)
    return (*gaps, (start, _LAST_LINE))
