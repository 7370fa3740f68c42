"""The candidates: evaluating and staging new ones, and taking out those that were dealt with. It blocks."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from vagus import Refused
from vagus.bus.topics.lessons import Candidate, CandidateStatus, Collected, Evaluation, LessonContext, Relative
from vagus.plugins.experience_collector import staging
from vagus.plugins.experience_collector.evaluation import evaluate
from vagus.plugins.experience_collector.proposal import as_text, read_proposal
from vagus.plugins.experience_collector.repeats import Known
from vagus.plugins.experience_collector.shelf import Shelf
from vagus.plugins.experience_collector.store import Remembered
from vagus.plugins.toolkit.formats.timestamps import iso_time
from vagus.text import mask_secrets_in

MOST_NOTES = 20

#: A candidate's fields, and what was going on when it was proposed.
Offer = tuple[dict[str, Any], LessonContext]


class Queue:
    """`unsaved` holds what changed, for whoever stores it. Not for two threads at once."""

    def __init__(self, root: Path, shelf: Shelf, remembered: dict[str, Remembered], log: logging.Logger) -> None:
        self.unsaved: dict[str, Remembered | None] = {}
        self._root = root
        self._shelf = shelf
        self._log = log
        self._remembered = remembered
        self._known = Known()
        for id_, (status, entry) in remembered.items():
            if status != "filtered":
                self._known.add(id_, read_proposal(entry))

    def collect(self, offers: Sequence[Offer], now: float) -> tuple[Collected, list[Candidate]]:
        """The counts, and the candidates that were staged."""
        self._catch_up(may_set_aside=True)
        new: dict[str, Remembered] = {}
        notes, duplicates = [], 0
        try:
            for fields, context in offers:
                entry = _entry(mask_secrets_in(fields), context, now)
                if note := self._repeat_note(entry, new):
                    duplicates += 1
                elif note := entry["evaluation"]["filterReason"]:
                    new[entry["id"]] = ("filtered", entry)
                else:
                    new[entry["id"]] = ("staged", entry)
                    self._known.add(entry["id"], read_proposal(entry))
                notes += [note] if note else []
            staged = {id_: entry for id_, (status, entry) in new.items() if status == "staged"}
            if staged:
                staging.change(self._root, lambda document: _add(document, staged))
        except BaseException:
            for id_ in new:
                self._known.discard(id_)
            raise
        for id_, remembered in new.items():
            self._remember(id_, remembered)
        counts = (len(offers), len(staged), len(new) - len(staged), duplicates)
        collected = Collected(*counts, ids=tuple(staged), notes=tuple(notes[:MOST_NOTES]))
        return collected, [self._candidate(id_, "staged", entry) for id_, entry in staged.items()]

    def waiting(self, *, filtered: bool) -> list[Candidate]:
        """Raises `Unreadable`."""
        self._catch_up()
        wanted: tuple[CandidateStatus, ...] = ("staged", "filtered") if filtered else ("staged",)
        return [
            self._candidate(id_, status, entry)
            for status in wanted
            for id_, (known, entry) in self._remembered.items()
            if known == status
        ]

    def find(self, starts: Iterable[str]) -> list[Candidate]:
        waiting = {one.id: one for one in self.waiting(filtered=True)}
        found = {}
        for start in starts:
            ids = (
                [start]
                if start in waiting
                else [id_ for id_ in waiting if start.strip() and id_.startswith(start.strip().lower())]
            )
            if len(ids) != 1:
                problem = (
                    f"{len(ids)} candidates have ids that start with" if ids else "No waiting candidate has the id"
                )
                raise Refused(f"{problem} {start[:40]!r}. `vagus lessons list --filtered` shows them.")
            found[ids[0]] = waiting[ids[0]]
        return list(found.values())

    def entry(self, id_: str) -> dict[str, Any]:
        return self._remembered[id_][1]

    def settle(self, ids: Sequence[str], status: CandidateStatus) -> None:
        def remove(document: staging.Document) -> bool:
            before = document["candidates"]
            document["candidates"] = [
                one for one in before if not (isinstance(one, dict) and staging.id_of(one) in gone)
            ]
            return len(before) != len(document["candidates"])

        gone = set(ids)
        staging.change(self._root, remove)
        for id_ in ids:
            self._remember(id_, (status, self.entry(id_)))

    def _catch_up(self, *, may_set_aside: bool = False) -> None:
        """Take in what others did to the file."""
        staged = [id_ for id_, (status, _) in self._remembered.items() if status == "staged"]
        try:
            entries = staging.entries_of(staging.read(self._root)[0])
        except staging.Unreadable as error:
            if not may_set_aside:
                raise
            self._log.warning("%s It is kept as %s.", error, staging.set_aside(self._root))
            for id_ in staged:  # nobody turned them down, so they may be collected again
                self._remember(id_, None)
            return
        for id_ in set(staged) - entries.keys():
            self._remember(id_, ("removed", self.entry(id_)))
        for id_, entry in entries.items():
            if self._remembered.get(id_) != ("staged", entry):
                self._remember(id_, ("staged", entry))

    def _remember(self, id_: str, remembered: Remembered | None) -> None:
        self.unsaved[id_] = remembered
        if remembered is None:
            del self._remembered[id_]
            self._known.discard(id_)
        else:
            self._remembered[id_] = remembered
            if remembered[0] != "filtered":
                self._known.add(id_, read_proposal(remembered[1]))

    def _repeat_note(self, entry: dict[str, Any], new: dict[str, Remembered]) -> str | None:
        def earlier(id_: str) -> Remembered:
            return new.get(id_) or self._remembered[id_]

        proposal, id_ = read_proposal(entry), entry["id"]
        seen = id_ in new or id_ in self._remembered
        if seen and earlier(id_)[0] == "filtered":
            return f"It was filtered before, as {id_}." if entry["evaluation"]["filterReason"] else None
        if not proposal.decision:
            return None
        for other, relation in self._known.relatives(proposal):
            if relation == "same":
                return f"It repeats candidate {other}, which was {earlier(other)[0]}."
        for lesson, relation in self._shelf.relatives(proposal):
            if relation == "same":
                return f"It repeats the lesson {lesson.file}."
        return f"It repeats candidate {id_}." if seen else None

    def _candidate(self, id_: str, status: CandidateStatus, entry: dict[str, Any]) -> Candidate:
        proposal = read_proposal(mask_secrets_in(entry))
        related = sorted(
            ("contradicts" if relation == "contradicts" else "repeats", lesson.id, lesson.title, lesson.file)
            for lesson, relation in self._shelf.relatives(proposal)
            if lesson.status == "active"
        )
        return Candidate(
            id=id_,
            status=status,
            summary=proposal.summary,
            timestamp=as_text(entry.get("timestamp")),
            decision=proposal.decision,
            alternatives=proposal.alternatives,
            signal=proposal.signal,
            trigger=proposal.trigger,
            solution=proposal.solution,
            verify=proposal.verify,
            pointers=proposal.pointers,
            evaluation=_read(entry.get("evaluation"), Evaluation) or evaluate(proposal),
            context=_read(entry.get("context"), LessonContext) or LessonContext(),
            related=Relative(*related[0]) if related else None,  # type: ignore[arg-type]
        )


def _entry(fields: dict[str, Any], context: LessonContext, now: float) -> dict[str, Any]:
    proposal = read_proposal(fields)
    stage = as_text(fields.get("stage")) or context.stage or "work"
    ours = {
        "id": proposal.id,
        "timestamp": iso_time(now),
        "summary": proposal.summary,
        "sourceStage": stage,
        "source": {"req": context.req_id, "stage": stage} if context.req_id else {"stage": stage},
        "evaluation": msgspec.json.decode(msgspec.json.encode(evaluate(proposal))),
        "context": mask_secrets_in(msgspec.json.decode(msgspec.json.encode(context))),
    }
    displaced = {key: fields[key] for key in ours if key in fields}
    return fields | ours | ({"original": displaced} if displaced else {})


def _add(document: staging.Document, staged: dict[str, dict[str, Any]]) -> bool:
    present = {staging.id_of(entry) for entry in document["candidates"] if isinstance(entry, dict)}
    document["candidates"] += [entry for id_, entry in staged.items() if id_ not in present]
    document["asked"] = False
    return True


def _read(value: object, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:  # written by another program, or by hand
        return None
