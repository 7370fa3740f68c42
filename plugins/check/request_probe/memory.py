"""What the probe keeps across restarts. No I/O."""

import msgspec

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.sentences import Wording
from vagus.plugins.check.request_probe.samples import Record

#: The subjects that are remembered, and so listed each time.
MOST_KEPT = 300


class Fields(Value):
    """Those of the last reply that lacked none that is still read."""

    revision: int
    names: frozenset[str]


class Tried(Value, omit_defaults=True):
    """A subject's last try."""

    revision: int = 0
    #: The files of which the server ran older code.
    stale: frozenset[str] = frozenset()
    #: 0 if there was no answer.
    status: int = 0
    #: The real values that it had for the path. They are used again, so that two runs can be compared.
    values: dict[str, str] = {}
    #: A digest of what was sent.
    basis: str = ""
    #: It has been answered well on this basis.
    has_answered: bool = False
    is_walled_off: bool = False
    #: It answered with a list of nothing.
    was_empty: bool = False
    #: Why it did not get to its handler's end.
    cut_short: Wording = ""
    #: Counts the times that earlier runs ceased to be comparable.
    era: int = 0
    fields: Fields | None = None

    def has_seen(self, change: Change) -> bool:
        return self.revision >= change.revision and change.path not in self.stale


class Memory(msgspec.Struct, omit_defaults=True):
    #: By subject, the least recent first.
    tried: dict[str, Tried] = {}
    #: The subjects whose GET was found to act.
    acted: set[str] = set()
    #: By a collection's path, a record that the probe has added to it.
    made: dict[str, Record] = {}

    def note(self, subject: str, tried: Tried) -> None:
        self.tried.pop(subject, None)
        self.tried[subject] = tried

    def prune(self, *, keep: frozenset[str], revision: int) -> None:
        """A try is from a later revision than the tree's if the record of changes was lost."""
        for subject in [one for one in list(self.tried)[:-MOST_KEPT] if one not in keep]:
            del self.tried[subject]
        for subject, tried in self.tried.items():
            if tried.revision > revision:
                self.tried[subject] = msgspec.structs.replace(tried, revision=0)
