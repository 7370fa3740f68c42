"""Names what the browser could not try, and what would let it. No I/O."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from vagus.plugins.check.browser_probe.journeys import CUT_SHORT, Journey, Limit, Obstacle
from vagus.plugins.check.browser_probe.pages import Pages, is_one_page
from vagus.plugins.check.browser_probe.site_map import SiteMap
from vagus.plugins.check.shared.guard.urls import shape_of
from vagus.plugins.check.shared.phrases import first_few
from vagus.text import mask_secrets, plain

NO_BROWSER = "no browser was found. Install Chrome, Chromium or Edge, or name one in [app_check] browser"
NO_PAGES = "none of this project's servers that are running has pages"
READ_ONLY = "it is read-only. [app_check] writes or `vagus check allow-writes` lifts that"
THROTTLED = "the server answered 429, so the check paused"

#: Any code may lie behind these.
_HIDE_CODE: tuple[Obstacle, ...] = (*CUT_SHORT, "acts", "unproven")

_REASONS: dict[Obstacle, str] = {
    "writes": "it is read-only, so it did not send {}. [app_check] writes or `vagus check allow-writes` lifts that",
    "hosts": "it did not contact {}. [app_check] hosts lifts that",
    "foreign_write": "it writes only to this tree's own servers, so it did not send {}",
    "harmful": "it never signs out or deletes, so it left out {}",
    "account": "it leaves the signed-in account alone, so it left out {}",
    "acts": "it follows no link that may change data, so it left out {}",
    "unproven": "nothing shows that {} only reads, so it left that out. `vagus check PATH` tries a page",
    "skip": "[app_check] skip leaves out {}",
    "sign_in": "a login wall hides {}. `vagus check login` lets you sign in for it",
    "unanswered": "{} was never answered",
    "outage": "{} got no answer, so a server that the app needs seems to be down",
    "failure": "a page could not be tried: {}",
}


def left_out(site: SiteMap, pages: Pages) -> Iterator[str]:
    """What the guards and other obstacles hid, and what has not been tried, whatever has changed."""
    journeys = site.journeys.values()
    yield from reasons_for(one for one in _limits_of(site, journeys) if one.obstacle not in ("outage", "failure"))
    tried = {pages.route_of(one.place) for one in journeys if one.last}
    if untried := [
        path for path, one in pages.declared.items() if is_one_page(one) and one.kind == "page" and path not in tried
    ]:
        yield f"it has not loaded {len(untried)} of the pages in the source: {_listed(untried)}"
    if waiting := sum(one.last is None and bool(one.steps) for one in journeys):
        yield f"it has not yet pressed {waiting} of the controls that it found"


def what_hides_code(site: SiteMap, journeys: Iterable[Journey]) -> list[str]:
    return reasons_for(limit for limit in _limits_of(site, journeys) if limit.obstacle in _HIDE_CODE)


def why_walled_off(site: SiteMap) -> str:
    """Why no entry page showed the app. Empty if one did."""
    runs = [one.last for one in site.journeys.values() if one.origin == "entry" and one.last]
    if not all(run.is_limited_by("sign_in") or (run.limits and not run.filled) for run in runs):
        return ""
    limits = [limit for run in runs for limit in run.limits]
    walls = [limit for limit in limits if limit.obstacle == "sign_in"]
    return next(iter(reasons_for(walls or limits)), "")


def reasons_for(limits: Iterable[Limit]) -> list[str]:
    named: dict[Obstacle, set[str]] = defaultdict(set)
    for limit in limits:
        named[limit.obstacle].add(limit.what)
    return [reason.format(_listed(named[obstacle])) for obstacle, reason in _REASONS.items() if obstacle in named]


def _limits_of(site: SiteMap, journeys: Iterable[Journey]) -> list[Limit]:
    runs = [(one.place, one.last) for one in journeys if one.last and not one.signed_out]
    found = [(place, limit) for place, run in runs for limit in run.limits]
    # Of two links to one page, one may be left out and the other have been followed.
    pages = [one for one in site.journeys.values() if not one.steps and one.last and one.last.place]
    loaded = {f"GET {shape_of(page.place)}" for page in pages}
    settled = {Limit(obstacle, what) for obstacle in ("harmful", "acts", "unproven") for what in loaded}
    # A page may have asked one journey for a password, and let another in.
    entered = {page.place for page in pages if not page.is_walled_off}
    is_open = [place in entered if one.obstacle == "sign_in" else one in settled for place, one in found]
    return [limit for (_, limit), is_past in zip(found, is_open, strict=True) if not is_past]


def _listed(names: Iterable[str]) -> str:
    return first_few([_shown(name) for name in sorted(names)])


@functools.lru_cache(maxsize=4096)
def _shown(name: str) -> str:
    return plain(mask_secrets(name), 200)


def not_compared(pages: Collection[str]) -> list[str]:
    return [f"there was no snapshot of {first_few(sorted(pages))} from before the changes"] if pages else []
