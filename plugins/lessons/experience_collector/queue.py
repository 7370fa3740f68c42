"""The candidates: evaluating and staging new ones, and accepting or rejecting them. It blocks."""

import logging
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from typing import Any

import msgspec

from vagus import Project, Refused
from vagus.bus.topics import lessons
from vagus.bus.topics.lessons import Acceptance, Candidate, CandidateStatus, Collected, LessonContext
from vagus.bus.topics.sentences import as_sentences
from vagus.plugins.lessons.experience_collector import staging, store
from vagus.plugins.lessons.experience_collector.choosing import UNDOABLE, choose
from vagus.plugins.lessons.experience_collector.evaluation import evaluate, explain
from vagus.plugins.lessons.experience_collector.folder import LessonFolder
from vagus.plugins.lessons.experience_collector.proposal import as_text, read_proposal
from vagus.plugins.lessons.experience_collector.repeats import ProposalIndex
from vagus.plugins.lessons.experience_collector.rewrites import Undo, take_back
from vagus.plugins.lessons.experience_collector.store import Remembered
from vagus.plugins.toolkit.formats.timestamps import iso_time
from vagus.text import mask_secrets_in

MOST_NOTES = 20
SCOPES = {"high": "broad", "medium": "medium", "low": "narrow"}

#: A candidate's fields, and what was going on when it was proposed.
Offer = tuple[dict[str, Any], LessonContext]


class Queue:
    """`unsaved` and `unsaved_undos` hold what changed, for whoever stores it. Not for two threads at once."""

    def __init__(self, project: Project, folder: LessonFolder, log: logging.Logger) -> None:
        self.unsaved: dict[str, Remembered | None] = {}
        self.unsaved_undos: dict[str, Undo | None] = {}
        self.is_loaded = False
        self._root = staging.root_of(project)
        self._folder, self._log = folder, log
        self._remembered: dict[str, Remembered] = {}
        self._known = ProposalIndex()
        #: By the candidate's id.
        self._undoable: dict[str, Undo] = {}

    def load(self, db: Connection) -> None:
        for id_, remembered in store.candidates(db).items():
            self._remember(id_, remembered)
        self._undoable = store.undos(db)
        self.unsaved, self.is_loaded = {}, True

    def collect(self, offers: Sequence[Offer], now: float) -> tuple[Collected, list[Candidate]]:
        """The counts, and the candidates that were staged."""
        self._catch_up(may_set_aside=True)
        self._catch_up_with_rejections()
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
                if note:
                    notes.append(note)
            staged = {id_: entry for id_, (status, entry) in new.items() if status == "staged"}
            if staged:
                staging.add(self._root, staged)
        except BaseException:
            for id_ in new:
                self._known.discard(id_)
            raise
        for id_, remembered in new.items():
            self._remember(id_, remembered)
        filtered, shown = len(new) - len(staged), tuple(notes[:MOST_NOTES])
        collected = Collected(len(offers), len(staged), filtered, duplicates, ids=tuple(staged), notes=shown)
        return collected, [self._candidate(id_, "staged", entry) for id_, entry in staged.items()]

    def listing(self, *, filtered: bool, rejected: bool) -> lessons.LessonList:
        accepted = tuple(map(self._folder.lesson, sorted(self._folder.parsed)))
        problems = [*self._folder.problems.values(), *self._folder.skipped_links]
        candidates: dict[str, Candidate] = {}
        try:
            candidates |= self._waiting(filtered=filtered)
            candidates |= self._rejected() if rejected else {}
        except Refused as error:
            problems.append(as_sentences(error.args))
        return lessons.LessonList(tuple(candidates.values()), accepted, tuple(map(str, problems)), tuple(problems))

    def accept(self, query: lessons.AcceptLessons) -> tuple[Acceptance, ...]:
        chosen = self._find(query.ids) | (self._waiting(filtered=False) if query.all else {})
        replaces = None if query.replaces is None else tuple(map(self._folder.name_of, query.replaces))
        self._folder.check_index()
        done: list[Acceptance] = []
        try:
            for candidate in chosen.values():
                done.append(self._write_lesson(candidate, replaces, merge=query.merge))
        finally:
            if done:
                self._folder.save_index()
                self._unstage([one.candidate for one in done], "accepted")
            rewrites, self._folder.rewrites = self._folder.rewrites, []
        if len(done) == 1:
            id_ = done[0].candidate
            self._undoable[id_] = self.unsaved_undos[id_] = Undo(chosen[id_].status, rewrites)
            for older in list(self._undoable)[:-UNDOABLE]:
                self._forget_undo(older)
        return tuple(done)

    def reject(self, prefixes: Iterable[str]) -> tuple[str, ...]:
        chosen = self._find(prefixes)
        lines = {
            id_: mask_secrets_in(self._remembered[id_][1]) | {"id": id_, staging.STATUS_BEFORE: candidate.status}
            for id_, candidate in chosen.items()
        }
        staging.add_rejected(self._root, lines)
        self._unstage(tuple(chosen), "rejected")
        return tuple(chosen)

    def restore(self, prefixes: Iterable[str]) -> tuple[list[Candidate], tuple[str, ...]]:
        """Put candidates back as they were before a decision. Returns them, and the lessons made active again."""
        rejected = self._rejected()
        accepted = {
            id_: self._candidate(id_, "accepted", self._remembered[id_][1])
            for id_ in self._undoable
            if self._remembered.get(id_, ("",))[0] == "accepted"  # someone may have staged it again by hand
        }
        among = rejected | accepted
        chosen = {id_: among[id_] for id_ in choose(prefixes, among, "rejected", self._remembered)}
        deprecated = [name for name in self._folder.parsed if not self._folder.is_active(name)]
        lines = staging.rejected(self._root)
        statuses = {id_: _status_before_rejection(one, lines.get(id_, {})) for id_, one in chosen.items()}
        for id_ in reversed(accepted):
            if id_ in chosen:
                take_back(self._undoable[id_].rewrites)
                statuses[id_] = self._undoable[id_].status_before
                self._forget_undo(id_)
                self._put_back(id_, statuses[id_])  # at once, since the next may be refused
        self._folder.scan()
        for id_ in chosen.keys() - accepted.keys():
            self._put_back(id_, statuses[id_])
        staging.remove_rejected(self._root, set(chosen))
        restored = [self._candidate(id_, status, self._remembered[id_][1]) for id_, status in statuses.items()]
        active = [name for name in deprecated if name in self._folder.parsed and self._folder.is_active(name)]
        return restored, tuple(self._folder.lesson(name).id for name in active)

    def _forget_undo(self, id_: str) -> None:
        del self._undoable[id_]
        self.unsaved_undos[id_] = None

    def _put_back(self, id_: str, status: CandidateStatus) -> None:
        entry, order = self._remembered[id_][1], list(self._remembered)
        if status == "staged":
            staging.put_back(self._root, id_, entry, followers=order[order.index(id_) + 1 :])
        self._remember(id_, (status, entry))

    def _rejected(self) -> dict[str, Candidate]:
        self._catch_up()
        self._catch_up_with_rejections()
        known = self._remembered.items()
        return {id_: self._candidate(id_, "rejected", entry) for id_, (status, entry) in known if status == "rejected"}

    def _waiting(self, *, filtered: bool) -> dict[str, Candidate]:
        self._catch_up()
        wanted: tuple[CandidateStatus, ...] = ("staged", "filtered") if filtered else ("staged",)
        return {
            id_: self._candidate(id_, status, entry)
            for status in wanted
            for id_, (known, entry) in self._remembered.items()
            if known == status
        }

    def _find(self, prefixes: Iterable[str]) -> dict[str, Candidate]:
        self._catch_up()
        waiting = {id_ for id_, (status, _) in self._remembered.items() if status in ("staged", "filtered")}
        found = {}
        for id_ in choose(prefixes, waiting, "waiting", self._remembered):
            status, entry = self._remembered[id_]
            found[id_] = self._candidate(id_, "staged" if status == "staged" else "filtered", entry)
        return found

    def _write_lesson(self, candidate: Candidate, replaces: tuple[str, ...] | None, *, merge: bool) -> Acceptance:
        proposal = read_proposal(mask_secrets_in(self._remembered[candidate.id][1]))
        active = [(one.id, relation) for one, relation in self._folder.relatives(proposal) if one.status == "active"]
        if replaces is None:
            replaces = tuple(self._folder.name_of(tag) for tag, relation in active if relation == "contradicts")
        similar = next((tag for tag, relation in active if relation != "contradicts"), None)
        if merge and similar and not replaces:
            lesson = self._folder.merge(self._folder.name_of(similar), proposal)
            return Acceptance(candidate.id, lesson.id, lesson.title, lesson.file, merged=True)
        lesson = self._folder.add(proposal, SCOPES[candidate.evaluation.reusability.overall], replaces)
        return Acceptance(candidate.id, lesson.id, lesson.title, lesson.file, False, lesson.replaces, similar)

    def _unstage(self, ids: Sequence[str], status: CandidateStatus) -> None:
        staging.remove(self._root, set(ids))
        for id_ in ids:
            self._remember(id_, (status, self._remembered[id_][1]))

    def _catch_up(self, *, may_set_aside: bool = False) -> None:
        """Take in what others did to the file."""
        staged = [id_ for id_, (status, _) in self._remembered.items() if status == "staged"]
        try:
            entries = staging.entries(self._root)
        except staging.Unreadable as error:
            if not may_set_aside:
                raise
            self._log.warning("%s It is kept as %s.", error, staging.set_aside(self._root))
            for id_ in staged:  # nobody turned them down, so they may be collected again
                self._remember(id_, None)
            return
        for id_ in set(staged) - entries.keys():
            self._remember(id_, ("removed", self._remembered[id_][1]))
        for id_, entry in entries.items():
            if self._remembered.get(id_) != ("staged", entry):
                self._remember(id_, ("staged", entry))

    def _catch_up_with_rejections(self) -> None:
        """Take in what other work trees turned down."""
        for id_, entry in staging.rejected(self._root).items():
            if id_ not in self._remembered or self._remembered[id_][0] == "removed":
                entry.pop(staging.STATUS_BEFORE, None)
                self._remember(id_, ("rejected", entry))

    def _remember(self, id_: str, remembered: Remembered | None) -> None:
        self.unsaved[id_] = remembered
        if remembered is None:
            del self._remembered[id_]
            self._known.discard(id_)
        else:
            self._remembered[id_] = remembered
            if remembered[0] == "filtered":
                self._known.discard(id_)
            else:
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
        for lesson, relation in self._folder.relatives(proposal):
            if relation == "same":
                return f"It repeats the lesson {lesson.file}."
        return f"It repeats candidate {id_}." if seen else None

    def _candidate(self, id_: str, status: CandidateStatus, entry: dict[str, Any]) -> Candidate:
        proposal = read_proposal(mask_secrets_in(entry))
        related = [
            lessons.Relative("contradicts" if relation == "contradicts" else "repeats", one.id, one.title, one.file)
            for one, relation in self._folder.relatives(proposal)
            if one.status == "active"
        ]
        related.sort(key=lambda one: (one.relation, one.id))
        judged = explain(proposal, _read(entry.get("evaluation"), lessons.Evaluation), is_filtered=status == "filtered")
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
            evaluation=judged.evaluation,
            context=_read(entry.get("context"), LessonContext) or LessonContext(),
            related=related[0] if related else None,
            deprecates=tuple(one for one in related if one.relation == "contradicts"),
            coded=judged.coded,
        )


def _status_before_rejection(candidate: Candidate, line: dict[str, Any]) -> CandidateStatus:
    """People edit the file of rejections too. If its line does not say, the evaluation does."""
    evaluated = "filtered" if candidate.evaluation.filter_reason else "staged"
    return "filtered" if line.get(staging.STATUS_BEFORE, evaluated) == "filtered" else "staged"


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


def _read(value: object, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:  # written by another program, or by hand
        return None
