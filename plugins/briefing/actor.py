from collections import OrderedDict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import trio

from vagus import Actor, ProjectSafe, Value, answers, codec
from vagus.bus.topics.briefing import Brief, Briefed, Briefing, ConversationSoFar, GetConversation, ListBriefings
from vagus.bus.topics.incidents import AwaitPage, Incident, IncidentDetail, InspectIncident, ListIncidents
from vagus.plugins.briefing import memory, wording
from vagus.plugins.briefing.memory import Conversation, Note
from vagus.plugins.briefing.notes import MOST_FILES, Notes
from vagus.plugins.briefing.wording import MAX_CHARS
from vagus.plugins.toolkit.usage.rows import key_of

#: What the other plugins get, of the 0.55 s that the hook waits for us.
GATHER_SECONDS = 0.42
LIST_SECONDS, INSPECT_SECONDS = 0.2, 0.15
#: The last edit's hook returns before the hot reload throws, so a stop this soon after it waits for the page.
FRESH_EDIT_SECONDS = 2.0
#: A problem that has not shown for this long is no news to a new conversation.
OLD_SECONDS = 24 * 3600
MOST_INCIDENTS = 3
LISTED_INCIDENTS = 200
KEPT_IN_MEMORY = 50
KEPT_EDITS = 500
KEPT_NOTES = 12


class Settings(Value):
    #: Keep the agent from stopping, once for each incident that its edits left open.
    hold_stop: ProjectSafe[bool] = True


@dataclass
class _Live:
    remembered: Conversation | None = None
    stored: bytes = b""
    prompts: deque[str] = field(default_factory=lambda: deque(maxlen=5))


@dataclass
class _News:
    revision: int = 0
    problems: list[Incident] = field(default_factory=list)
    fixed: list[Incident] = field(default_factory=list)
    commands: list[Incident] = field(default_factory=list)
    details: dict[str, IncidentDetail] = field(default_factory=dict)


class Briefer(Actor):
    settings: Settings

    async def start(self) -> None:
        self._store = await self.open_store(memory.MIGRATIONS)
        self._briefings, self._characters = await self._store.read(memory.totals)
        self._live: OrderedDict[int, _Live] = OrderedDict()

    def figures(self) -> Mapping[str, float]:
        return {"briefings": self._briefings, "characters_injected": self._characters}

    @answers(ListBriefings)
    async def list_briefings(self, query: ListBriefings) -> tuple[Briefed, ...]:
        return await self._store.read(partial(memory.briefings, incident=query.incident, limit=query.limit))

    @answers(GetConversation)
    def latest_conversation(self, query: GetConversation) -> ConversationSoFar:
        live = next(reversed(self._live.values()), _Live())
        return ConversationSoFar(tuple(live.prompts), tuple(live.remembered.edits)[-10:] if live.remembered else ())

    @answers(Brief)
    async def brief(self, query: Brief) -> Briefing:
        id_ = key_of(query.conversation)
        live, known = await self._recall_conversation(id_)
        for path in query.files if query.moment == "after_tool" else ():
            known.edits[path] = (known.edits.pop(path, (self.now(),))[0], self.now())
            if len(known.edits) > KEPT_EDITS:
                del known.edits[next(iter(known.edits))]
        if query.moment == "stop" and not (self.settings.hold_stop and known.edits):
            return Briefing()
        if query.moment == "stop" and await self._page_is_behind(known, wait=query.await_page):
            return Briefing(awaits_page=True)
        news, notes = _News(), Notes(self)
        with trio.move_on_after(GATHER_SECONDS):
            async with trio.open_nursery() as nursery:
                if query.deliverable and query.moment != "before_edit":
                    nursery.start_soon(self._gather_news, query, known, news)
                self._gather_notes(query, live, known, notes, nursery)
        # Nothing is awaited from here until all is marked as told, so of two hooks at once only one tells it.
        told = self._compose(query, known, news, notes.in_order())
        if told is not None:
            self._briefings, self._characters = self._briefings + 1, self._characters + len(told.text)
            self.publish(told)
        if (state := codec.encode(known)) != live.stored:
            live.stored = state
            with trio.move_on_after(0.05):  # the write goes on without us
                await self._store.write(partial(memory.save, id_=id_, conversation=state, told=told))
        return Briefing(told.text, told.hold) if told else Briefing()

    async def _recall_conversation(self, id_: int) -> tuple[_Live, Conversation]:
        live = self._live[id_] = self._live.pop(id_, _Live())
        if len(self._live) > KEPT_IN_MEMORY:
            self._live.popitem(last=False)
        if live.remembered is None:
            loaded = await self._store.read(partial(memory.load, id_=id_))
            live.remembered = live.remembered or loaded
        return live, live.remembered

    async def _page_is_behind(self, known: Conversation, *, wait: bool) -> bool:
        if not wait and not 0 <= self.now() - max(last for _, last in known.edits.values()) < FRESH_EDIT_SECONDS:
            return False
        state = await self.try_ask(AwaitPage(wait=FRESH_EDIT_SECONDS * wait), timeout=FRESH_EDIT_SECONDS * wait + 0.1)
        return not wait and state is not None and state.open and not state.current

    def _gather_notes(
        self, query: Brief, live: _Live, known: Conversation, notes: Notes, nursery: trio.Nursery
    ) -> None:
        if query.moment == "prompt":
            nursery.start_soon(notes.prompt, query.prompt, tuple(live.prompts), tuple(known.edits))
            live.prompts.append(query.prompt[:1000])
        is_done = query.moment == "after_tool"
        for path in query.files[:MOST_FILES]:
            nursery.start_soon(notes.boundary, path)
            nursery.start_soon(notes.lessons, path)
            nursery.start_soon(notes.history, path, known.edits if is_done else None)
            if is_done:
                nursery.start_soon(notes.patterns, path, query.added)

    async def _gather_news(self, query: Brief, known: Conversation, news: _News) -> None:
        at_stop = query.moment == "stop"
        asked = ListIncidents(
            status=("open", "regressed") if at_stop else ("open", "regressed", "fixed"),
            after_revision=0 if at_stop else known.revision,
            limit=LISTED_INCIDENTS,
        )
        listed = await self.try_ask(asked, timeout=LIST_SECONDS)
        for one in listed.incidents if listed else ():
            if one.noise or not self._is_news(one, query, known):
                continue
            (news.fixed if one.status == "fixed" else news.commands if one.kind == "command" else news.problems).append(
                one
            )
        news.revision = listed.revision if listed and not at_stop else 0
        news.problems.sort(key=lambda one: not _is_own_doing(one, query.conversation, known))

        async def inspect(one: Incident) -> None:
            if detail := await self.try_ask(InspectIncident(one.id, INSPECT_SECONDS)):
                news.details[one.id] = detail

        async with trio.open_nursery() as nursery:
            for one in (*news.problems[:MOST_INCIDENTS], *news.commands[:1]):
                nursery.start_soon(inspect, one)

    def _is_news(self, one: Incident, query: Brief, known: Conversation) -> bool:
        if query.moment == "stop":
            return one.kind != "command" and one.id not in known.held and _is_own_doing(one, query.conversation, known)
        if known.told.get(one.id) == (one.status, one.opened_at):
            return False
        if one.kind == "command":  # whoever ran it has seen it fail, and will see it pass
            return one.conversation == query.conversation and one.status != "fixed" and one.id not in known.told
        return one.id in known.told if one.status == "fixed" else self.now() - one.last_seen < OLD_SECONDS

    def _compose(self, query: Brief, known: Conversation, news: _News, notes: list[Note]) -> Briefed | None:
        at_stop = query.moment == "stop"
        for group in (news.problems, news.fixed, news.commands):
            group[:] = [one for one in group if self._is_news(one, query, known)]
        lines, spoken = self._problem_lines(query, known, news)
        for one in news.fixed[:MOST_INCIDENTS]:
            if _fits(lines, [line := wording.fixed_line(one)]):
                lines.append(line)
                spoken.append(one)
        for one in news.commands[:1]:
            added = wording.additions(news.details[one.id], query.conversation) if one.id in news.details else []
            if (
                added
                and one.location
                and _fits(lines, block := [f"vagus: about that failure, at {wording.place_of(one)}:", *added])
            ):
                lines += block
                spoken.append(one)
        for one in (*news.problems, *news.fixed, *news.commands):
            known.told[one.id] = (one.status, one.opened_at)
        known.revision = news.revision or known.revision
        known.held.update(one.id for one in news.problems if at_stop)
        known.said.update(
            f"lesson {detail.lesson.file}"
            for detail in news.details.values()
            if detail.lesson and detail.incident.id in {one.id for one in spoken}
        )
        waiting = {note.key: note for note in (*known.deferred, *notes) if note.key not in known.said}
        for note in list(waiting.values()) if query.deliverable and not at_stop else ():
            if _fits(lines, [line := f"vagus: {note.text}"]):
                lines.append(line)
                known.said.add(waiting.pop(note.key).key)
        known.deferred = list(waiting.values())[-KEPT_NOTES:]
        if not lines:
            return None
        ids = tuple(one.id for one in spoken)
        return Briefed(
            query.agent,
            f"{key_of(query.conversation) % 2**32:08x}",
            query.moment,
            "\n".join(lines),
            self.now(),
            ids,
            at_stop,
        )

    def _problem_lines(self, query: Brief, known: Conversation, news: _News) -> tuple[list[str], list[Incident]]:
        if not news.problems:
            return [], []
        back = sum(one.status == "regressed" for one in news.problems)
        still = sum(one.status == "open" and one.id in known.told for one in news.problems)
        lines = [wording.headline(len(news.problems) - back - still, back, still, at_stop=query.moment == "stop")]
        spoken = []
        for one in news.problems[:MOST_INCIDENTS]:
            detail = news.details.get(one.id) or IncidentDetail(one, (), (), ())
            again = one.opened_at != one.first_seen and one.id in known.told
            block = wording.describe(detail, query.conversation, again=again)
            if fitting := next((part for part in (block, block[:2]) if _fits(lines, part, spare=70)), None):
                lines += fitting
                spoken.append(one)
        if rest := len(news.problems) - len(spoken):
            lines.append(f"And {rest} more, which the list_incidents tool shows.")
        return lines, spoken


def _is_own_doing(incident: Incident, conversation: str, known: Conversation) -> bool:
    if incident.edit and incident.edit.conversation == conversation:
        return True
    edited = known.edits.get(incident.location.file) if incident.location else None
    # A hot reload can throw before the hook of the edit that caused it arrives.
    return edited is not None and incident.opened_at >= edited[0] - FRESH_EDIT_SECONDS


def _fits(lines: list[str], more: list[str], spare: int = 0) -> bool:
    return len("\n".join([*lines, *more])) <= MAX_CHARS - spare
