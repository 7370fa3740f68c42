"""Tells an agent of the incidents that are news to it, and holds its stop for those that it caused."""

from collections.abc import Sequence

import trio
from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.incidents import RelatedLesson
from vagus.plugins.check.incident_tracker import details, wording
from vagus.plugins.check.incident_tracker.cases import Case, Cases
from vagus.plugins.check.incident_tracker.environment.review import Environment
from vagus.plugins.check.incident_tracker.evidence import holds
from vagus.plugins.check.incident_tracker.evidence.causes import Causes
from vagus.plugins.check.shared.evidence import TOOL_KINDS

LESSON_SECONDS = 0.15
#: A problem that has not shown for this long is no news to a new conversation.
OLD_SECONDS = 24 * 3600
#: After this long, "that failure" is no longer clear.
FRESH_SECONDS = 30.0
MOST_LISTED = 3
#: Each costs a few queries, and a stop's notes have a deadline.
MOST_HELD = 200
#: Of a briefing's 1,500 characters, this leaves room for the count of the rest.
MAX_CHARS = 1400


class Notes:
    def __init__(self, owner: Actor, cases: Cases, causes: Causes, environment: Environment) -> None:
        self._owner, self._cases, self._causes, self._environment = owner, cases, causes, environment

    async def gather(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment == "before_edit":
            return ()
        if query.moment != "stop":
            return (*await self._news(query), *self._pending_steps(query, for_person=False))
        await self._environment.review(self._cases.by_id.values())
        holding = await self._at_the_stop(query)
        return *holding, *self._pending_steps(query, for_person=False), *self._pending_steps(query, for_person=True)

    def _pending_steps(self, query: GatherNotes, *, for_person: bool) -> list[Note]:
        """One note for each migration or install, however many problems wait for it."""
        waiting: dict[str, list[Case]] = {}
        for case in self._cases.by_id.values():
            if case.incident.pending and self.is_worth_telling(case) and not self._environment.was_run_since(case):
                waiting.setdefault(case.incident.pending, []).append(case)
        notes = []
        for step, cases in list(waiting.items())[:MOST_LISTED]:
            first = _ranked(cases, query)[0]
            key = f"pending {'for the person ' * for_person}{step}"
            text = wording.pending_for_person(first) if for_person else wording.pending_for_agent(first)
            notes.append(Note(key, text, "problem", 12, for_person=for_person, keep=False, incidents=(first.id,)))
        return notes

    async def _at_the_stop(self, query: GatherNotes) -> list[Note]:
        possible = [case for case in self._cases.by_id.values() if holds.may_hold(case)]
        found = await self._causes.hold(_ranked(possible, query)[:MOST_HELD], query.conversation)
        own_tests = [one.case for one in found if one.is_own_test]
        left_red = [_left_red(own_tests)] if own_tests else []
        found = [one for one in found if not one.is_own_test]
        possible = [case for case in possible if case not in own_tests]
        # One that has held a stop is offered again, so that the record of this stop says why it did not.
        found = [one for one in found if _hold_key(one.case) not in query.heard] or found
        if not found:
            return left_red
        held = [one.case for one in found]
        note = await self._list(wording.hold_headline(found), held, query, "problem", 10)
        # The stop is held once for all of them. Those that were not listed are still news at the next hook.
        keys = [_hold_key(case) for case in (*held, *_ranked(possible, query)[MOST_HELD:])]
        return [replace(note, key=keys[0], hold=True, covers=(*keys[1:], note.key, *note.covers)), *left_red]

    async def _news(self, query: GatherNotes) -> list[Note]:
        problems: list[Case] = []
        commands: list[Case] = []
        closed: list[Case] = []
        findings: dict[str, list[Case]] = {}
        for case in self._cases.by_id.values():
            one = case.incident
            if case.is_overheard_command:  # whoever ran it has seen it fail, and will see it pass
                is_fresh = case.is_active and self._owner.now() - one.last_seen < FRESH_SECONDS
                if is_fresh and one.conversation == query.conversation and not _is_known(case, query):
                    commands.append(case)
            elif one.outcome and one.status != "dismissed":
                if _is_known(case, query) and _key(case) not in query.heard:
                    closed.append(case)
            elif self.is_worth_telling(case) and not one.pending and self._is_news(case, query):
                (findings.setdefault(one.source, []) if one.kind in TOOL_KINDS else problems).append(case)
        notes = [
            Note(_key(case), wording.outcome_line(case), "fixed", 15, keep=False, incidents=(case.id,))
            for case in closed[:MOST_LISTED]
        ]
        if problems:
            known = [case for case in problems if _is_known(case, query)]
            notes.append(await self._list(wording.headline(problems, known), problems, query, "problem", 10))
        for found in findings.values():
            notes.append(await self._list(wording.findings_headline(found), found, query, "finding", 25))
        return notes + await self._about_commands(commands, query)

    def _is_news(self, case: Case, query: GatherNotes) -> bool:
        """Between the edits of one change, code seldom passes its checks. So those wait for a pause."""
        if _key(case) in query.heard:
            return False
        if case.incident.kind != "command" or not case.findings:
            return True
        is_current = max(one.last_bad for one in case.findings.values()) >= self._causes.revision
        is_a_pause = query.moment != "after_tool" or (is_current and not query.files)
        return is_a_pause and query.conversation not in case.failed_in

    def is_worth_telling(self, case: Case) -> bool:
        one = case.incident
        if one.status not in ("open", "regressed") or one.noise or self._owner.now() - one.last_seen > OLD_SECONDS:
            return False
        return case.met or not (one.baseline or one.confirmed is False)

    async def _list(self, headline: str, cases: Sequence[Case], query: GatherNotes, kind: str, rank: int) -> Note:
        """A note that counts all the cases and lists the first few. Only those count as heard."""
        first = _ranked(cases, query)[:MOST_LISTED]
        lessons = await self._lessons(first)
        lines, keys = [headline], []
        listed: list[str] = []
        for case in first:
            lesson = lessons.get(case.id)
            block = wording.describe(case, query.conversation, lesson, known=_is_known(case, query))
            if len("\n".join([*lines, *block])) > MAX_CHARS:
                if listed:
                    break
                block, lesson = block[:2], None
            lines += block
            listed.append(case.id)
            keys += [_key(case), f"incident {case.id}", *([f"lesson {lesson.file}"] if lesson else [])]
        if rest := len(cases) - len(listed):
            lines.append(f"And {rest:,} more, which the list_incidents tool shows.")
        files = tuple(case.file for case in first if case.file)
        text = "\n".join(lines)
        return Note(keys[0], text, kind, rank, keep=False, covers=tuple(keys[1:]), files=files, incidents=tuple(listed))

    async def _about_commands(self, commands: Sequence[Case], query: GatherNotes) -> list[Note]:
        """What the output that the agent just read could not tell it."""
        latest = [case for case in _ranked(commands, query) if case.incident.location][:1]
        lessons = await self._lessons(latest)
        for case in latest:
            lesson = lessons.get(case.id)
            if lesson and f"lesson {lesson.file}" in query.heard:
                lesson = None
            if text := wording.about_a_command(case, query.conversation, lesson):
                keys = [f"incident {other.id}" for other in commands[:MOST_HELD]]
                keys += [f"lesson {lesson.file}"] if lesson else []
                return [
                    Note(
                        f"incident {case.id}", text, "command", 20, keep=False, covers=tuple(keys), incidents=(case.id,)
                    )
                ]
        return []

    async def _lessons(self, cases: Sequence[Case]) -> dict[str, RelatedLesson | None]:
        found = {}

        async def recall(case: Case) -> None:
            found[case.id] = await details.lesson_for(self._owner, case.incident, LESSON_SECONDS)

        async with trio.open_nursery() as nursery:
            for case in cases:
                nursery.start_soon(recall, case)
        return found


def _left_red(cases: Sequence[Case]) -> Note:
    keys = [f"left red {case.id} {case.regressions}" for case in cases]
    text, ids = wording.left_red(cases), tuple(case.id for case in cases[:MOST_LISTED])
    return Note(keys[0], text, "problem", 12, for_person=True, keep=False, covers=tuple(keys[1:]), incidents=ids)


def _ranked(cases: Sequence[Case], query: GatherNotes) -> list[Case]:
    """First what the conversation caused, then what has a line or at least a stack, then the most frequent."""

    def relevance(case: Case) -> tuple[object, ...]:
        one = case.incident
        is_own = query.conversation in (*case.conversations, *case.failed_in)
        is_certain = bool(one.confirmed) or one.status == "regressed"
        return not is_own, not is_certain, one.flood, case.file is None, not case.thrower, -one.count, one.first_seen

    return sorted(cases, key=relevance)


def _is_known(case: Case, query: GatherNotes) -> bool:
    return f"incident {case.id}" in query.heard


def _key(case: Case) -> str:
    one = case.incident
    if one.outcome == "not_reached":
        return f"incident {one.id} not reached {one.opened_at}"
    if one.kind == "finding":  # a linter lists it again after every edit of its file
        return f"incident {one.id} {'active' if case.is_active else one.status} {case.regressions}"
    return f"incident {one.id} {one.status} {one.opened_at}"


def _hold_key(case: Case) -> str:
    return f"hold {case.id} {case.regressions}" if case.regressions else f"hold {case.id}"
