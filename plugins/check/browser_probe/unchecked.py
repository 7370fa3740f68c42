"""Names what the check could not try, and what would let it. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from vagus.bus.topics.check import Unchecked
from vagus.plugins.check.browser_probe.book import Book
from vagus.plugins.check.browser_probe.edits import COMPONENTS, SCRIPTS, Edit
from vagus.plugins.check.browser_probe.journeys import CUT_SHORT, Journey, Limit, Obstacle
from vagus.plugins.check.browser_probe.selection import changed_functions, coverage_of, names_run, requests_to
from vagus.plugins.check.shared.guard.urls import shape_of
from vagus.text import mask_secrets, plain

NO_SERVER = "no dev server of this project was found. Start yours with `vagus run -- COMMAND`, or set [app_check] url"
NO_BROWSER = "no browser was found. Install Chrome, Chromium or Edge, or name one in [app_check] browser"
MOST_NAMED = 3

#: A server's code may lie behind any of these.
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
    "outage": "{} got no answer, so a server that the app needs seems to be down",
    "failure": "a page could not be tried: {}",
}


def no_server(left_alone: Mapping[int, str]) -> str:
    ports = [f"port {port} was left alone, since {why}" for port, why in sorted(left_alone.items())[:MOST_NAMED]]
    return "; ".join([NO_SERVER, *ports])


def of_the_app(book: Book) -> Iterator[Unchecked]:
    """What the guards and other obstacles hid, whatever has changed."""
    for reason in _reasons(limits_of(book)).values():
        yield Unchecked(None, reason)
    if book.is_full:
        yield Unchecked(None, f"the app offers more than the {len(book.journeys)} journeys that are kept")


def is_blind(book: Book) -> bool:
    """Whether so little was seen that no verdict can be given."""
    entries = [one.last for one in book.journeys.values() if one.origin == "entry" and one.last]
    is_walled = all(run.is_limited_by("sign_in") or (run.limits and not run.filled) for run in entries)
    return is_walled or any(limit.obstacle in ("outage", "failure") for limit in limits_of(book))


def spent_budget(seconds: float) -> str:
    return f"the budget of {seconds:g} s was spent before the check ended. [app_check] budget_seconds raises it"


def of_an_edit(book: Book, edit: Edit, *, has_server_code: bool, is_referred_to: Callable[[str], bool]) -> str | None:
    """Why a changed file was not tried. None if it was, as far as can be told."""
    journeys = list(book.journeys.values())
    if edit.is_deleted or not edit.is_code:
        return None
    if any(any(coverage_of(journey, edit.path)) for journey in journeys):
        return _of_loaded_code(book, edit, has_server_code)
    if edit.path in book.unserved:
        return "the server has not restarted since it changed, so it runs the old code or does not use this file"
    hidden = _reasons(limit for limit in limits_of(book) if limit.obstacle in _HIDE_CODE)
    if edit.routes:
        if not any(requests_to(journey, edit) for journey in journeys):
            return _with_hint("no journey requested its route", hidden)
        asking = [journey for journey in journeys if requests_to(journey, edit)]
        return next(iter(_reasons(_hiding(book, asking)).values()), None)
    if edit.suffix in COMPONENTS or (edit.suffix in SCRIPTS and not has_server_code and ".config." not in edit.path):
        return _with_hint("no journey loaded it", hidden)
    if not is_referred_to(edit.path):
        return "no journey loaded it, and no other code names it"
    return _with_hint("it runs in the server, and may be part of what was not reached", hidden) if hidden else None


def limits_of(book: Book) -> list[Limit]:
    found = [limit for one in book.journeys.values() if one.last for limit in one.last.limits]
    # Of two links to one page, one may be in doubt and the other have been followed.
    pages = [one for one in book.journeys.values() if not one.steps and one.last and one.last.place]
    loaded = {f"GET {shape_of(page.place)}" for page in pages}
    settled = {Limit(obstacle, what) for obstacle in ("harmful", "acts", "unproven") for what in loaded}
    return [limit for limit in found if limit.obstacle != "sign_in" and limit not in settled] + _walls(book)


def _of_loaded_code(book: Book, edit: Edit, has_server_code: bool) -> str | None:
    journeys = list(book.journeys.values())
    hidden = _reasons(limit for limit in limits_of(book) if limit.obstacle in (*_HIDE_CODE, "hosts"))
    ran = {name for journey in journeys for name in names_run(journey, edit.path)}
    functions = changed_functions(journeys, edit) or set()
    is_shared = has_server_code and edit.suffix in SCRIPTS - {".jsx", ".tsx"}
    if (idle := functions - ran) and not is_shared:
        return _with_hint(f"no journey ran {_listed(f'{name}()' for name in sorted(idle))}", hidden)
    if not ran and edit.suffix in COMPONENTS:
        return _with_hint("no journey showed this component", hidden)
    for journey in journeys:  # a handler that stopped at a blocked request ran only in part
        parent = book.journeys.get(journey.parent or "") if journey.steps else None
        in_last_step = names_run(journey, edit.path) - (names_run(parent, edit.path) if parent else set())
        stopped = set(_hiding(book, [journey])) - set(_hiding(book, [parent] if parent else []))
        if functions & in_last_step and stopped:
            return next(iter(_reasons(stopped).values()))
    return None


def _hiding(book: Book, journeys: Sequence[Journey]) -> list[Limit]:
    met = {limit for journey in journeys if journey.last for limit in journey.last.limits}
    return [limit for limit in limits_of(book) if limit in met and limit.obstacle in CUT_SHORT]


def _walls(book: Book) -> list[Limit]:
    """The pages that asked for a password, and that no session got into."""
    runs = [(one.place, limit) for one in book.journeys.values() if one.last for limit in one.last.limits]
    loads = [one for one in book.journeys.values() if not one.steps]
    entered = {one.place for one in loads if one.last and not one.last.is_limited_by("sign_in")}
    return [limit for place, limit in runs if limit.obstacle == "sign_in" and place not in entered]


def _reasons(limits: Iterable[Limit]) -> dict[Obstacle, str]:
    named: dict[Obstacle, set[str]] = defaultdict(set)
    for limit in limits:
        named[limit.obstacle].add(limit.what)
    return {
        obstacle: _REASONS[obstacle].format(_listed(sorted(named[obstacle])))
        for obstacle in _REASONS
        if obstacle in named
    }


def _listed(names: Iterable[str]) -> str:
    shown = [plain(mask_secrets(name), 200) for name in names]
    rest = f" and {len(shown) - MOST_NAMED} more" if len(shown) > MOST_NAMED else ""
    return ", ".join(shown[:MOST_NAMED]) + rest


def _with_hint(reason: str, hidden: dict[Obstacle, str]) -> str:
    return "; ".join([reason, *hidden.values()])
