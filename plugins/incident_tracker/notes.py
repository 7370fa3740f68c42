"""Tells an agent of the incidents that are news to it, and holds its stop for those that it caused."""

import trio

from vagus import Actor, answers
from vagus.bus.topics.briefing import BeforeStop, GatherNotes, Note
from vagus.bus.topics.incidents import AwaitPage, Incident, IncidentDetail, InspectIncident, ListIncidents
from vagus.plugins.incident_tracker import wording

INSPECT_SECONDS = 0.15
#: The last edit's hook returns before the hot reload throws, so a stop this soon after it waits for the page.
FRESH_EDIT_SECONDS = 2.0
#: A problem that has not shown for this long is no news to a new conversation.
OLD_SECONDS = 24 * 3600
MOST_INCIDENTS = 3
LISTED_INCIDENTS = 200
#: Of a briefing's 1,500 characters, this leaves room for the count of the rest.
MAX_CHARS = 1400


class IncidentNotes(Actor):
    @answers(BeforeStop)
    async def await_page(self, query: BeforeStop) -> bool:
        if query.last_edit is None or self.now() - query.last_edit >= FRESH_EDIT_SECONDS:
            return True
        page = await self.ask(AwaitPage(wait=min(query.wait, FRESH_EDIT_SECONDS)))
        return page.current or not page.open

    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment == "before_edit":
            return ()
        listed = await self.ask(ListIncidents(status=("open", "regressed", "fixed"), limit=LISTED_INCIDENTS))
        news = [one for one in listed.incidents if not one.noise and self._is_news(one, query)]
        fixed = [one for one in news if one.status == "fixed"][:MOST_INCIDENTS]
        commands = [one for one in news if one.kind == "command"][:1]
        problems = [one for one in news if one.status != "fixed" and one.kind != "command"]
        problems.sort(key=lambda one: not _is_own_doing(one, query))
        details = await self._inspect([*problems[:MOST_INCIDENTS], *commands])
        notes = [_problems_note(problems, details, query)] if problems else []
        notes += [
            Note(_key(one), wording.fixed_line(one), "fixed", 15, keep=False, incidents=(one.id,)) for one in fixed
        ]
        for one in commands:
            if one.location and (added := wording.additions(details[one.id], query.conversation)):
                text = "\n".join([f"about that failure, at {wording.place_of(one)}:", *added])
                notes.append(Note(f"incident {one.id}", text, "command", 20, keep=False, incidents=(one.id,)))
        return tuple(notes)

    def _is_news(self, one: Incident, query: GatherNotes) -> bool:
        is_open, is_known = one.status != "fixed", f"incident {one.id}" in query.heard
        if query.moment == "stop":
            return (
                is_open and one.kind != "command" and f"hold {one.id}" not in query.heard and _is_own_doing(one, query)
            )
        if _key(one) in query.heard:
            return False
        if one.kind == "command":  # whoever ran it has seen it fail, and will see it pass
            return is_open and not is_known and one.conversation == query.conversation
        return self.now() - one.last_seen < OLD_SECONDS if is_open else is_known

    async def _inspect(self, incidents: list[Incident]) -> dict[str, IncidentDetail]:
        details = {one.id: IncidentDetail(one, (), (), ()) for one in incidents}

        async def inspect(id_: str) -> None:
            asked = InspectIncident(id_, INSPECT_SECONDS)
            details[id_] = await self.try_ask(asked, timeout=2 * INSPECT_SECONDS) or details[id_]

        async with trio.open_nursery() as nursery:
            for one in incidents:
                nursery.start_soon(inspect, one.id)
        return details


def _problems_note(problems: list[Incident], details: dict[str, IncidentDetail], query: GatherNotes) -> Note:
    at_stop = query.moment == "stop"
    known = {one.id for one in problems if f"incident {one.id}" in query.heard}
    back = sum(one.status == "regressed" for one in problems)
    still = sum(one.status == "open" and one.id in known for one in problems)
    lines = [wording.headline(len(problems) - back - still, back, still, at_stop=at_stop)]
    keys = [f"hold {one.id}" for one in problems if at_stop]
    keys += [key for one in problems for key in (_key(one), f"incident {one.id}")]
    spoken = []
    for one in problems[:MOST_INCIDENTS]:
        detail = details[one.id]
        block = wording.describe(detail, query.conversation, again=one.opened_at != one.first_seen and one.id in known)
        if len("\n".join([*lines, *block])) <= MAX_CHARS:
            lines += block
            spoken.append(one.id)
            keys += [f"lesson {detail.lesson.file}"] if detail.lesson else []
    if rest := len(problems) - len(spoken):
        lines.append(f"And {rest} more, which the list_incidents tool shows.")
    text = "\n".join(lines)
    return Note(keys[0], text, "problem", 10, at_stop, keep=False, covers=tuple(keys[1:]), incidents=tuple(spoken))


def _key(incident: Incident) -> str:
    return f"incident {incident.id} {incident.status} {incident.opened_at}"


def _is_own_doing(incident: Incident, query: GatherNotes) -> bool:
    if incident.edit and incident.edit.conversation == query.conversation:
        return True
    edited = query.edited.get(incident.location.file) if incident.location else None
    # A hot reload can throw before the hook of the edit that caused it arrives.
    return edited is not None and incident.opened_at >= edited - FRESH_EDIT_SECONDS
