"""What all visits to one revision of the tree share."""

from collections import defaultdict
from dataclasses import dataclass, field

from vagus.bus.topics.changes import Change
from vagus.bus.topics.probes import LineRange
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.routes import ServerCode
from vagus.plugins.check.browser_probe.runs import ServedFiles
from vagus.plugins.check.shared.edits import Edits
from vagus.plugins.check.shared.guard.rules import Guard


@dataclass
class TreeState:
    revision: int
    guard: Guard
    files: ServedFiles
    recent: tuple[Change, ...] = ()
    #: Of the recently changed files: those that run nowhere but in the page, and what runs the others.
    page_only: frozenset[str] = frozenset()
    on_server: dict[str, list[ServerCode]] = field(default_factory=dict)
    #: Vite may tell only one tab of a compile error.
    compile_errors: dict[str, Problem] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)
    #: The ids of the journeys that have had a longer look.
    pictured: set[str] = field(default_factory=set)
    #: A form has been sent for the first time.
    has_stored_data: bool = False
    has_signed_up_again: bool = False
    #: The ids of the journeys whose last try could not be made.
    obstructed: set[str] = field(default_factory=set)
    #: Of the files that were watched, the lines that some visit ran.
    ran: dict[str, list[LineRange]] = field(default_factory=lambda: defaultdict(list))
    #: By the revision that they start from.
    edits: dict[int, Edits] = field(default_factory=dict)
    #: The names of the pages that had no snapshot from before the changes.
    uncompared: set[str] = field(default_factory=set)
