"""Finds incidents for whoever asks. No I/O."""

import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from typing import get_args

from vagus import Refused
from vagus.bus.topics.incidents import Incident, Incidents, ListIncidents, Status
from vagus.bus.topics.sentences import as_sentences, say
from vagus.plugins.check.incident_tracker.cases import Case, Cases
from vagus.plugins.check.incident_tracker.life_cycle import ACTIVE

_RANK = {status: rank for rank, status in enumerate((*ACTIVE, "fixed", "dismissed"))}


def case_of(cases: Cases, start: str) -> Case:
    """The incident whose id starts so."""
    start, by_id = start.strip().lower(), cases.by_id
    found = [start] if start in by_id else [id_ for id_ in by_id if start and id_.startswith(start)]
    if len(found) != 1:
        given = repr(start[:40])
        unknown = say("incident.unknown", "No incident has the id {0}.", given)
        several = say("incident.several", "{0} incidents have ids that start with {1}.", len(found), given)
        remedy = say("incident.list_all", "`vagus incidents --all` lists them.")
        raise Refused(as_sentences([several if found else unknown, remedy]))
    return by_id[found[0]]


def select(cases: Cases, query: ListIncidents, revision: int, was_run_since: Callable[[Case], bool]) -> Incidents:
    """One page of the list. `was_run_since` is as in `Environment`."""
    statuses = query.status or (get_args(Status) if query.all else ACTIVE)
    everything = [case.incident for case in cases.by_id.values()]
    found = [one for one in everything if one.revision > query.after_revision and one.status in statuses]
    if query.checked:
        found = [one for one in found if one.confirmed or one.flaky or one.undecided]
        # What only waited for a step that has now been taken says nothing of the app, until it shows again.
        found = [one for one in found if not (one.pending and was_run_since(cases.by_id[one.id]))]
    if words := query.text.casefold().split():
        found = [one for one in found if _has_words(one, words)]
    page = heapq.nsmallest(query.offset + query.limit, found, key=_rank)[query.offset :]
    counts = dict.fromkeys(get_args(Status), 0) | Counter(incident.status for incident in everything)
    return Incidents(tuple(page), len(found), counts, revision)


def _has_words(incident: Incident, words: Sequence[str]) -> bool:
    place = incident.location
    where = f"{place.file}:{place.line} {place.function or ''}" if place else ""
    text = f"{incident.id} {incident.message} {where} {incident.url or ''}".casefold()
    return all(word in text for word in words)


def _rank(incident: Incident) -> tuple[bool, int, float]:
    return incident.noise, _RANK[incident.status], -incident.last_seen
