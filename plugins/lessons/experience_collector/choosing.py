"""Finding the candidates that a person names by id, and saying truly why one cannot be had."""

from collections.abc import Collection, Iterable, Mapping
from typing import Literal

from vagus import Refused
from vagus.bus.topics.sentences import Sentence, as_sentences, say
from vagus.plugins.lessons.experience_collector.store import Remembered

#: So many of the latest acceptances can be undone. Each keeps two copies of the index.
UNDOABLE = 10

Wanted = Literal["waiting", "rejected"]


def choose(
    prefixes: Iterable[str], among: Collection[str], wanted: Wanted, known: Mapping[str, Remembered]
) -> list[str]:
    """The whole id for each prefix. Raises `Refused` unless each fits exactly one of `among`."""
    chosen = []
    for given in prefixes:
        ids = _matching(given, among)
        if len(ids) == 1:
            chosen += ids
            continue
        if not ids and len(others := _matching(given, known)) == 1:
            raise Refused(_why_not(others[0], known[others[0]][0], wanted))
        raise Refused(_not_found(repr(given[:40]), len(ids), wanted))
    return list(dict.fromkeys(chosen))


def _matching(given: str, ids: Collection[str]) -> list[str]:
    prefix = given.strip().lower()
    return [given] if given in ids else [id_ for id_ in ids if prefix and id_.startswith(prefix)]


def _why_not(id_: str, status: str, wanted: Wanted) -> Sentence:
    if status == "accepted" and wanted == "rejected":
        return say(
            "lessons.not_undoable",
            "Candidate {0} stays accepted: only the last {1} that were accepted one at a time can be undone."
            " Edit the lesson's files by hand.",
            id_,
            UNDOABLE,
        )
    return {
        "staged": say("lessons.is_staged", "Candidate {0} waits for review already.", id_),
        "filtered": say("lessons.is_filtered", "Candidate {0} is among the filtered ones already.", id_),
        "accepted": say("lessons.is_accepted", "Candidate {0} has been accepted already.", id_),
        "rejected": say(
            "lessons.is_rejected", "Candidate {0} was rejected. `vagus lessons restore {0}` undoes that.", id_
        ),
        "removed": say("lessons.is_removed", "Candidate {0} was taken out of the staging file somewhere else.", id_),
    }[status]


def _not_found(quoted: str, count: int, wanted: Wanted) -> Sentence:
    if count:
        cause = say("lessons.ambiguous", "{0} candidates have ids that start with {1}.", count, quoted)
    elif wanted == "waiting":
        cause = say("lessons.none_waiting", "No waiting candidate has the id {0}.", quoted)
    else:
        cause = say("lessons.none_rejected", "No rejected candidate has the id {0}.", quoted)
    flag = "--filtered" if wanted == "waiting" else "--rejected"
    return as_sentences([cause, say("lessons.see_list", "`vagus lessons list {0}` shows them.", flag)])
