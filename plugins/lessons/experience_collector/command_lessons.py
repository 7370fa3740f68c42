"""Learns from the agent's commands: stages a recurring error with its working variant, and tells new conversations."""

from functools import partial
from pathlib import Path
from sqlite3 import Connection

import trio

from vagus import Actor, Flusher, Job, answers, codec, on
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.commands import CommandFinished
from vagus.bus.topics.lessons import Learned, LearnLessons, RecordLesson
from vagus.bus.topics.logs import ReadCommands
from vagus.plugins.lessons.experience_collector import staging
from vagus.plugins.lessons.experience_collector.proposal import one_line, printable, read_proposal
from vagus.plugins.lessons.experience_collector.recurring import MAX_OUTPUT, CommandError, History, Learner, hash_of
from vagus.text import quoted

SAVE_SECONDS = 0.5
MOST_NOTES = 2

MIGRATIONS = ["CREATE TABLE history (id INTEGER PRIMARY KEY CHECK (id = 1), document BLOB NOT NULL);"]


class CommandLessons(Actor):
    async def start(self) -> None:
        self._store = await self.open_store(MIGRATIONS, name="command_errors")
        self._history = await self._store.read(_load)
        self._learner = self._new_learner()
        self._saver = Flusher(self, SAVE_SECONDS, self._save)
        self._staging = Job(self, self._stage)

    @on(CommandFinished)
    def note_command(self, ran: CommandFinished) -> None:
        if self._learner.take(ran):
            self._saver.touch()
            self._staging.request()

    @answers(LearnLessons)
    async def learn(self, query: LearnLessons) -> Learned:
        past = await self._past_commands()
        learner = self._new_learner()
        for ran in sorted(past, key=lambda ran: ran.time):
            learner.take(ran)
            await trio.lowlevel.checkpoint()
        ids = await self._stage()
        await self._save()
        recurring = sum(error.pair is not None for error in self._history.errors.values())
        return Learned(len({ran.conversation for ran in past}), len(past), recurring, ids)

    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        # The hook that starts the daemon gets no briefing, so the first prompt is a start too.
        is_start = query.moment in ("start", "compacted") or (query.moment == "prompt" and not query.earlier_prompts)
        errors = list(self._history.still_recurring()) if is_start else []
        if not errors:
            return ()
        rejected = await trio.to_thread.run_sync(self._rejected_errors)
        conversation = hash_of(query.conversation)
        news = [one for one in errors if query.moment == "compacted" or conversation not in one.sightings]
        return tuple(_note(one) for one in news if one_line(printable(one.line)) not in rejected)[:MOST_NOTES]

    async def _past_commands(self) -> list[CommandFinished]:
        past: list[CommandFinished] = []
        positions: dict[str, str] = {}
        while True:
            found = await self.ask(ReadCommands(positions))
            for one in found.commands:
                past.append(
                    CommandFinished(one.conversation, one.command, one.output[: MAX_OUTPUT + 1], one.failed, one.time)
                )
            positions |= found.positions
            if not found.more:
                return past

    async def _stage(self) -> tuple[str, ...]:
        ids: list[str] = []
        for error in list(self._history.errors.values()):
            if not error.is_staged and (pair := error.pair):
                ids += (await self.ask(_candidate(error.line, *pair))).ids
                error.is_staged = True
                self._saver.touch()
        return tuple(ids)

    async def _save(self) -> None:
        await self._store.write(partial(_replace, document=codec.encode(self._history)))

    def _new_learner(self) -> Learner:
        folders = {str(self.project.root): ".", str(Path.home()): "~"}
        return Learner(self._history, {folder: short for folder, short in folders.items() if len(folder) > 1})

    def _rejected_errors(self) -> set[str]:
        entries = staging.rejected(staging.root_of(self.project)).values()
        return {error for entry in entries for error in read_proposal(entry).errors}


def _candidate(error: str, failing: str, working: str) -> RecordLesson:
    return RecordLesson(
        decision=f"In this project, prefer `{working}` to `{failing}`",
        alternatives=(f"`{failing}` (rejected because it fails with: {error})",),
        signal=f"Several conversations got the same error, `{error}`, and `{working}` then worked",
        trigger=f"When about to run `{failing}`",
        solution=f"`{working}`",
        error=error,
    )


def _note(error: CommandError) -> Note:
    failing, working = error.pair or ("", "")
    text = (
        f"In {len(error.sightings)} earlier conversations here, a command such as {quoted(failing)} failed with "
        f"{quoted(error.line)}; {quoted(working)} then worked."
    )
    return Note(f"recurring {hash_of(error.line)}", text, "recurring", rank=35)


def _load(db: Connection) -> History:
    row = db.execute("SELECT document FROM history").fetchone()
    return codec.decode(row[0], History) if row else History()


def _replace(db: Connection, document: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO history VALUES (1, ?)", (document,))
