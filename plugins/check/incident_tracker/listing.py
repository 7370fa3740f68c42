"""Finds incidents for whoever asks. No I/O."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import get_args

from vagus import Refused
from vagus.bus.topics.incidents import FloodMessage, FloodMessages, Incident, Incidents, ListIncidents, Merged, Status
from vagus.bus.topics.sentences import as_sentences, say
from vagus.plugins.check.incident_tracker.cases import Case, Cases
from vagus.plugins.check.incident_tracker.life_cycle import ACTIVE

_RANK = {status: rank for rank, status in enumerate((*ACTIVE, "fixed", "dismissed"))}


def case_of(cases: Cases, start: str) -> Case:
    """The incident whose id starts so. One that has become part of another is refused, since that is not the same."""
    case, merged = successor_of(cases, start)
    if merged:
        raise Refused(say("incident.merged", "Incident {0} is now counted as part of {1}.", merged.id, case.id))
    return case


def successor_of(cases: Cases, start: str) -> tuple[Case, Merged | None]:
    """The incident whose id starts so, or else the one that it has become part of."""
    start = start.strip().lower()
    if start in cases.by_id:
        return cases.by_id[start], None
    found: list[tuple[Case, Merged | None]] = [(case, None) for case in cases.with_ids(_starting(cases.by_id, start))]
    if not found:
        for id_ in _starting(cases.keys("merged"), start):
            holders = [case for case in cases.where("merged", id_) if id_ in case.merged]
            found += [(case, Merged(id_, case.merged[id_])) for case in holders[-1:]]
    if len(found) != 1:
        given = repr(start[:40])
        unknown = say("incident.unknown", "No incident has the id {0}.", given)
        several = say("incident.several", "{0} incidents have ids that start with {1}.", len(found), given)
        remedy = say("incident.list_all", "`vagus incidents --all` lists them.")
        raise Refused(as_sentences([several if found else unknown, remedy]))
    return found[0]


def _starting(ids: Iterable[str], start: str) -> list[str]:
    return [id_ for id_ in ids if start and id_.startswith(start)]


def select(cases: Cases, query: ListIncidents, revision: int, was_run_since: Callable[[Case], bool]) -> Incidents:
    """One page of the list. `was_run_since` is as in `Environment`."""
    statuses = query.status or (get_args(Status) if query.all else ACTIVE)
    words = query.text.casefold().split()
    everything = [case.incident for case in cases.by_id.values()]
    found_in = _floods_with(cases, words)
    matching = (
        [one for one in everything if one.id in found_in or _has_words(one, one.message, words)]
        if words
        else everything
    )
    found = [one for one in matching if one.revision > query.after_revision and one.status in statuses]
    if query.checked:
        found = [one for one in found if one.confirmed or one.flaky or one.undecided]
        # What only waited for a step that has now been taken says nothing of the app, until it shows again.
        found = [one for one in found if not (one.pending and was_run_since(cases.by_id[one.id]))]
    page = heapq.nsmallest(query.offset + query.limit, found, key=_rank)[query.offset :]
    return Incidents(
        incidents=tuple(page),
        total=len(found),
        counts=_by_status(everything),
        revision=revision,
        matches=_by_status(matching),
        found_in={one.id: found_in[one.id] for one in page if one.id in found_in},
    )


def flood_messages(case: Case, text: str) -> FloodMessages:
    counted = sum(one.count for one in case.messages.values())
    not_kept = max(case.incident.count - counted, 0) if case.incident.flood else 0
    return FloodMessages(tuple(_messages_with(case, text.casefold().split())), len(case.messages), not_kept)


def _by_status(incidents: Iterable[Incident]) -> dict[str, int]:
    return dict.fromkeys(get_args(Status), 0) | Counter(incident.status for incident in incidents)


def _floods_with(cases: Cases, words: Sequence[str]) -> dict[str, str]:
    """By id, the first message with the words in each flood whose own message lacks them."""
    floods = [case for case in cases.by_id.values() if case.messages]
    others = [case for case in floods if not _has_words(case.incident, case.incident.message, words)]
    return {case.id: found[0].message for case in others if (found := _messages_with(case, words))}


def _messages_with(case: Case, words: Sequence[str]) -> list[FloodMessage]:
    return [one for one in case.messages.values() if _has_words(case.incident, one.message, words)]


def _has_words(incident: Incident, message: str, words: Sequence[str]) -> bool:
    place = incident.location
    where = f"{place.file}:{place.line} {place.function or ''}" if place else ""
    text = f"{incident.id} {message} {where} {incident.url or ''}".casefold()
    return all(word in text for word in words)


def _rank(incident: Incident) -> tuple[bool, int, float]:
    return incident.noise, _RANK[incident.status], -incident.last_seen
