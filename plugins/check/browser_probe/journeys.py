"""A journey: a fresh load of one page and some steps, with what is known from its runs. No I/O."""

import hashlib
from typing import Literal

import msgspec

from vagus import Value
from vagus.bus.topics.browser import Action
from vagus.plugins.check.browser_probe.visits import Control, FileCoverage
from vagus.plugins.check.shared.guard.rules import Refusal
from vagus.text import mask_secrets, plain

#: Where a journey came from. A `tour` presses a page's controls one after another, since one may prepare for the next.
Origin = Literal["entry", "link", "control", "tour", "person", "incident"]
#: Besides the guard: a sign-in page, a server that the app needs and that is down, and a visit that could not be made.
Obstacle = Refusal | Literal["sign_in", "outage", "failure"]
#: These keep a journey from its own end, and not only from what it offers.
CUT_SHORT: tuple[Obstacle, ...] = ("writes", "foreign_write", "account", "sign_in")

_VERBS = {"edit": "fill in", "dblclick": "double-click"}


class Limit(Value):
    """What kept a journey from part of the app."""

    obstacle: Obstacle
    #: A request, a host, a label or a cause.
    what: str


class Offers(Value):
    """Where one can go on from the end of a journey."""

    #: As `place_of` gives them.
    places: tuple[str, ...] = ()
    controls: tuple[Control, ...] = ()
    #: The links to the app's other pages, as controls, and their labels.
    links: tuple[tuple[Control, str], ...] = ()


class Run(Value):
    """What one run of a journey showed."""

    #: Where it ended.
    place: str = ""
    offers: Offers = Offers()
    coverage: tuple[FileCoverage, ...] = ()
    #: The requests that were answered without an error, such as ``GET /cart``.
    routes: tuple[str, ...] = ()
    limits: tuple[Limit, ...] = ()
    #: The key of each problem.
    problems: frozenset[str] = frozenset()
    responded: bool = False
    filled: tuple[str, ...] = ()
    outline: str = ""
    foreign_scripts: frozenset[str] = frozenset()
    asks_password: bool = False
    writes_allowed: bool = False
    #: Its offers were shown to be navigation. Not so in a run from stored format 2, whose links may act.
    is_judged: bool = False

    def is_limited_by(self, *obstacles: Obstacle) -> bool:
        return any(limit.obstacle in obstacles for limit in self.limits)

    @property
    def wrote(self) -> bool:
        return any(not route.startswith(("GET ", "HEAD ", "OPTIONS ")) for route in self.routes)


class Journey(msgspec.Struct):
    place: str
    origin: Origin
    steps: tuple[Action, ...] = ()
    #: It starts with the session that the check got by signing up.
    signed_up: bool = False
    parent: str | None = None
    due: bool = True
    #: Whether its next run, and its last, is a baseline: what that shows was there before.
    takes_baseline: bool = False
    took_baseline: bool = False
    #: The tree's revisions: before its first run, and at its last run and the one before.
    since: int = 0
    revision: int = 0
    previous: int = 0
    ran_at: float = 0
    #: The keys of the problems in its baseline.
    known: frozenset[str] = frozenset()
    #: Its last run, and the last that showed no new problem.
    last: Run | None = None
    good: Run | None = None
    #: The step at which the last run showed a new problem.
    failed_step: str | None = None
    has_screenshot: bool = False
    #: It has run with writes allowed, so its baseline covers what they lead to.
    has_written: bool = False

    @property
    def id(self) -> str:
        keys = ["tour"] if self.origin == "tour" else [step.key for step in self.steps]
        parts = [self.place, self.signed_up, self.is_a_persons, *keys]
        return hashlib.blake2b(msgspec.json.encode(parts), digest_size=6).hexdigest()

    @property
    def is_a_persons(self) -> bool:
        return self.origin in ("person", "incident")

    @property
    def name(self) -> str:
        start = plain(mask_secrets(self.place), 100) + (" (signed in)" if self.signed_up else "")
        return ", ".join([start, *map(name_of_step, self.steps)])

    @property
    def name_of_last_step(self) -> str:
        return name_of_step(self.steps[-1]) if self.steps else f"load {self.name}"

    @property
    def sound_runs(self) -> list[Run]:
        """What a page offers after it has crashed leads only to more symptoms of the crash."""
        return [run for run in self.runs if run is self.good or not self.failed_step]

    @property
    def runs(self) -> list[Run]:
        """What is known of where it leads. A run that failed may have stopped early."""
        return [run for run in (self.last, self.good if self.failed_step else None) if run]


def name_of_step(step: Action) -> str:
    target = f'"{plain(step.name, 60)}"' if step.name else plain(step.selector, 80)
    return mask_secrets(f"{_VERBS.get(step.type, step.type)} {target}")
