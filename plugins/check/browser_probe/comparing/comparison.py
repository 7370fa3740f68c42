"""What a rule is given: a page before and after at one width, and the changes between them. No I/O."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from vagus import Value
from vagus.bus.topics.sentences import Wording, edited, say
from vagus.plugins.check.browser_probe.comparing.noise import Noise
from vagus.plugins.check.browser_probe.comparing.page import Page
from vagus.plugins.check.browser_probe.comparing.snapshots import Snapshot, without_tokens
from vagus.plugins.check.browser_probe.visits import FieldRead
from vagus.plugins.check.shared.edits import Edits
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.silent_faults import Fault, RuleName
from vagus.plugins.check.shared.source_search import Search


class Circumstances(Value):
    edits: Edits
    search: Search
    noise: Noise = Noise()
    has_steps: bool = False
    #: A step has written something, or a guard has stopped a request that it used to let through.
    has_other_data: bool = False
    #: A guard keeps back a request that the page waits for, so it may show how it looks while it loads or saves.
    is_waiting: bool = False
    #: Some of the changes may run on a server.
    may_change_replies: bool = True
    #: As `Reply.garbage`, of all the replies.
    garbage_in_data: Collection[str] = ()
    fields_read: Sequence[FieldRead] = ()


@dataclass(frozen=True)
class Comparison:
    earlier: Snapshot
    later: Snapshot
    #: Their layouts at one width.
    before: Page
    after: Page
    given: Circumstances

    @property
    def edits(self) -> Edits:
        return self.given.edits

    def fault(
        self, rule: RuleName, key: str, text: Wording, page: Page, at: int, *, holds: bool = False, pattern: str = ""
    ) -> Fault:
        """About an element of either page."""
        names = tuple(next(filter(None, map(page.names_of, page.outwards(at))), ()))
        text = say("page.at_width", "at {0} px, {1}", page.width, edited(text, without_tokens))
        return Fault(rule, key, text, holds, page.clues(at), pattern, page.width, names)

    def varies(self, page: Page, at: int) -> bool:
        return page.places[at] in self.given.noise.varying

    def flickers(self, page: Page, at: int) -> bool:
        return page.places[at] in self.given.noise.flickering

    @property
    def shows_much_more(self) -> bool:
        """Though the changes wrote no markup. The earlier run may not have got its data, and so hid an old fault."""
        return 2 * len(self.before.texts) < len(self.after.texts) and not self.edits.code.wrote("<")

    def is_other_data(self, at: int) -> bool:
        """Whether a text is new at a place that was there before, and no edit to the code wrote it."""
        one, place = self.after[at], self.after.places[at]
        is_new = one.mark not in self.before.marks and place in self.before.at_place
        return is_new and not self.edits.code.wrote(one.text)

    def is_explained(self, page: Page, at: int) -> bool:
        """Whether the changes have taken an element's words out of the markup."""
        return any(map(self._from_markup.took_away, [page[at].name, *page.names_of(at)[:2]]))

    @cached_property
    def _from_markup(self) -> Edits:
        """To take a rule out of a stylesheet is no way to remove an element."""
        edits = self.edits
        added, removed = ([one for one in side if not _is_a_style(one.path)] for side in (edits.added, edits.removed))
        return Edits(edits.since, edits.changes, added, removed)


def _is_a_style(path: str) -> bool:
    return kind_of(path) == "style"


def and_more(count: int) -> Wording:
    return say("page.and_more", " (and {0} more)", count - 1) if count > 1 else ""
