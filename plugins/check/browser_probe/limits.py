"""Names what the browser could not try, and what would let it. No I/O."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.browser_probe.journeys import CUT_SHORT, Journey, Limit, Obstacle
from vagus.plugins.check.browser_probe.pages import Pages
from vagus.plugins.check.browser_probe.site_map import SiteMap
from vagus.plugins.check.shared.guard import reasons
from vagus.plugins.check.shared.guard.urls import shape_of
from vagus.plugins.check.shared.phrases import first_few
from vagus.plugins.check.shared.route_paths import is_one_page
from vagus.text import mask_secrets, plain

NO_BROWSER = say(
    "browser.none", "no browser was found. Install Chrome, Chromium or Edge, or name one in [app_check] browser"
)
NO_PAGES = say("browser.no_pages", "none of this project's servers that are running has pages")
READ_ONLY = say("browser.read_only", "it is read-only. [app_check] writes or `vagus check allow-writes` lifts that")
THROTTLED = say("browser.throttled", "the server answered 429, so the check paused")

#: Any code may lie behind these.
_HIDE_CODE: tuple[Obstacle, ...] = (*CUT_SHORT, "acts", "unproven")

_REASONS: dict[Obstacle, reasons.Reason] = {
    "writes": reasons.read_only,
    "hosts": lambda what: say("browser.hosts", "it did not contact {0}. [app_check] hosts lifts that", what),
    "foreign_write": reasons.foreign_write,
    "harmful": reasons.harmful,
    "account": reasons.account,
    "acts": lambda what: say("browser.acts", "it follows no link that may change data, so it left out {0}", what),
    "unproven": lambda what: say(
        "browser.unproven",
        "nothing shows that {0} only reads, so it left that out. `vagus check PATH` tries a page",
        what,
    ),
    "skip": reasons.skipped,
    "sign_in": reasons.login_wall,
    "unanswered": lambda what: say("browser.unanswered", "{0} was never answered", what),
    "outage": lambda what: say(
        "browser.outage", "{0} got no answer, so a server that the app needs seems to be down", what
    ),
    "failure": lambda what: say("browser.failure", "a page could not be tried: {0}", what),
}


def left_out(site: SiteMap, pages: Pages) -> Iterator[Wording]:
    """What the guards and other obstacles hid, and what has not been tried, whatever has changed."""
    journeys = site.journeys.values()
    yield from reasons_for(one for one in _limits_of(site, journeys) if one.obstacle not in ("outage", "failure"))
    tried = {pages.route_of(one.place) for one in journeys if one.last}
    if untried := [
        path for path, one in pages.declared.items() if is_one_page(one) and one.kind == "page" and path not in tried
    ]:
        yield say(
            "browser.pages_left",
            "it has not loaded {0} of the pages in the source: {1}",
            len(untried),
            _listed(untried),
        )
    if waiting := sum(one.last is None and bool(one.steps) for one in journeys):
        yield say("browser.controls_left", "it has not yet pressed {0} of the controls that it found", waiting)


def what_hides_code(site: SiteMap, journeys: Iterable[Journey]) -> list[Wording]:
    return reasons_for(limit for limit in _limits_of(site, journeys) if limit.obstacle in _HIDE_CODE)


def why_walled_off(site: SiteMap) -> Wording:
    """Why no entry page showed the app. Empty if one did."""
    runs = [one.last for one in site.journeys.values() if one.origin == "entry" and one.last]
    if not all(run.is_limited_by("sign_in") or (run.limits and not run.filled) for run in runs):
        return ""
    limits = [limit for run in runs for limit in run.limits]
    walls = [limit for limit in limits if limit.obstacle == "sign_in"]
    return next(iter(reasons_for(walls or limits)), "")


def reasons_for(limits: Iterable[Limit]) -> list[Wording]:
    named: dict[Obstacle, set[str]] = defaultdict(set)
    for limit in limits:
        named[limit.obstacle].add(limit.what)
    return [reason(_listed(named[obstacle])) for obstacle, reason in _REASONS.items() if obstacle in named]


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


def _listed(names: Iterable[str]) -> Wording:
    return first_few([_shown(name) for name in sorted(names)])


@functools.lru_cache(maxsize=4096)
def _shown(name: str) -> str:
    return plain(mask_secrets(name), 200)


def not_compared(pages: Collection[str]) -> list[Wording]:
    return (
        [say("browser.no_snapshot", "there was no snapshot of {0} from before the changes", first_few(sorted(pages)))]
        if pages
        else []
    )
