"""What a verdict says of the requests that a guard kept back. Each takes the names of those requests."""

from collections.abc import Callable

from vagus.bus.topics.sentences import Sentence, Wording, say

Reason = Callable[[Wording], Sentence]


def read_only(what: Wording) -> Sentence:
    return say(
        "guard.writes",
        "it is read-only, so it did not send {0}. [app_check] writes or `vagus check allow-writes` lifts that",
        what,
    )


def foreign_write(what: Wording) -> Sentence:
    return say("guard.foreign_write", "it writes only to this tree's own servers, so it did not send {0}", what)


def harmful(what: Wording) -> Sentence:
    return say("guard.harmful", "it never signs out or deletes, so it left out {0}", what)


def account(what: Wording) -> Sentence:
    return say("guard.account", "it leaves the signed-in account alone, so it left out {0}", what)


def skipped(what: Wording) -> Sentence:
    return say("guard.skip", "[app_check] skip leaves out {0}", what)


def login_wall(what: Wording) -> Sentence:
    return say("guard.sign_in", "a login wall hides {0}. `vagus check login` lets you sign in for it", what)
