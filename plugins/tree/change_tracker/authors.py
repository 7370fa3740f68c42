"""Which tool call wrote a version of a file, and on what evidence. No I/O."""

from collections.abc import Container, Iterable
from enum import IntEnum

from vagus import Value
from vagus.plugins.tree.change_tracker.history import TICK_SECONDS, Claim, Version
from vagus.plugins.tree.change_tracker.writes.reach import Reach


class Call(Value):
    """A tool call that may write files."""

    agent: str
    conversation: str
    reach: Reach
    started: float
    #: For one that has not ended, the time by which it must have.
    ended: float
    has_ended: bool = True
    #: A call may wait long for the person's permission, and they may edit meanwhile. It ran from this time on.
    running: float = 0


class Author(Value):
    """With a claim and no conversation, several conversations' calls are equally likely."""

    claim: Claim = Claim.NONE
    agent: str | None = None
    conversation: str | None = None


class _Fit(IntEnum):
    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    NAMED = 3


def author_of(version: Version, calls: Iterable[Call], editors: Container[str] = ()) -> Author:
    """A call that still runs is no author yet, but no other conversation's is unless it fits better.

    `editors` are the conversations that have changed the file before.
    """
    fits = [(fit, call) for call in calls if (fit := _fit(call, version, editors))]
    best = max((fit for fit, _ in fits), default=_Fit.NONE)
    conversations = {call.conversation for fit, call in fits if fit == best}
    ended = [(fit, call) for fit, call in fits if call.has_ended and call.conversation in conversations]
    if not ended:
        return Author()
    if len(conversations) > 1:
        return Author(Claim.MEANWHILE)
    fit, call = max(ended, key=lambda pair: pair[0])
    return Author(Claim.NAMED if fit == _Fit.NAMED else Claim.MEANWHILE, call.agent, call.conversation)


def assign(version: Version, author: Author) -> bool:
    """Make it the version's author, unless the version has a better claim. True if that changed anything."""
    if author.claim < version.claim or author == Author(version.claim, version.agent, version.conversation):
        return False
    version.claim, version.agent, version.conversation = author.claim, author.agent, author.conversation
    return True


def _fit(call: Call, version: Version, editors: Container[str]) -> _Fit:
    if not max(call.started - TICK_SECONDS, call.running) <= version.time <= call.ended:
        return _Fit.NONE
    if version.path in call.reach.named:
        return _Fit.NAMED
    if call.reach.is_likely(version.path):
        return _Fit.LIKELY
    # What git brings is other people's work, unless it is the conversation's own coming back from a stash or a branch.
    may_be_its_own = call.reach.checks_out and call.conversation in editors
    return _Fit.POSSIBLE if call.reach.anywhere or may_be_its_own else _Fit.NONE
