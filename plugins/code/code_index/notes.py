"""Tells an agent where to find what its prompt quotes or names.

Files that merely share words with a prompt are never volunteered: agents go on to use only a quarter of them.
"""

import re
import zlib

import trio

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.index import FindSymbols, MatchFiles, ReadIntent
from vagus.plugins.code.code_index.intent import signal_lines
from vagus.plugins.toolkit.search.mentions import code_names, file_names
from vagus.plugins.toolkit.source.files import read_source
from vagus.text import plain, quoted

#: A longer prompt is a plan or a log. It names its own files, and much that the agent will not need.
TYPED_CHARS = 1500
MOST_QUOTES, MOST_NOTES = 4, 3
#: A quotation whose words are all in this many files is too common to look for.
MOST_CANDIDATES = 100

_QUOTATION = re.compile(r"""(?<![A-Za-z0-9])(["'`])([^\n]{4,200}?)\1(?![A-Za-z0-9])|[“「‘]([^\n]{2,200}?)[”」’]""")
#: In UTF-8, so that three Chinese characters are enough. A shorter text is as likely to match by chance.
LEAST_QUOTED_BYTES = 8


class PromptNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment != "prompt":
            return ()
        signals = await self._signals(query) if "intent" in query.also else []
        if len(query.prompt) > TYPED_CHARS:
            return tuple(signals)
        found = {note.key: note for note in [*await self._quoted(query.prompt), *await self._named(query.prompt)]}
        new = [note for note in found.values() if not _is_at_hand(note.files[0], query)]
        return (*signals, *new[:MOST_NOTES])

    async def _signals(self, query: GatherNotes) -> list[Note]:
        intent = await self.try_ask(ReadIntent(query.prompt, query.earlier_prompts, tuple(query.edited)))
        if not (intent and intent.signals):
            return []
        text = "\n  ".join(["The prompt's signals:", *signal_lines(intent)])
        return [Note(f"intent {zlib.crc32(text.encode(errors='replace'))}", text, "intent", 75, keep=False)]

    async def _quoted(self, prompt: str) -> list[Note]:
        """A label or message that stands in exactly one source file."""
        texts = [(match[2] or match[3]).strip(" .") for match in _QUOTATION.finditer(prompt)]
        notes = []
        for text in [text for text in texts if len(text.encode(errors="replace")) >= LEAST_QUOTED_BYTES][:MOST_QUOTES]:
            matches = (await self.ask(MatchFiles(text, MOST_CANDIDATES, ("source",), wait=False))).files
            most_terms = max((len(match.terms) for match in matches), default=0)
            candidates = [match.path for match in matches if len(match.terms) == most_terms]
            if len(candidates) < MOST_CANDIDATES:
                places = await trio.to_thread.run_sync(self._places_of, text, candidates)
                notes += [_note(*places[0], f"holds {quoted(text, 80)}")] if len(places) == 1 else []
        return notes

    def _places_of(self, text: str, paths: list[str]) -> list[tuple[str, int]]:
        places = []
        for path in paths:
            source = read_source(self.project.root / path) or ""
            if (at := source.find(text)) >= 0:
                places.append((path, source.count("\n", 0, at) + 1))
        return places

    async def _named(self, prompt: str) -> list[Note]:
        """A function or class that one source file defines, if the prompt gives no file to start from."""
        names = code_names(prompt)
        if not names:
            return []
        known = await self.ask(FindSymbols(tuple(names), (), tuple(file_names(prompt)), wait=False))
        notes = []
        for name in names if not known.paths else ():
            homes = [one for one in known.symbols if one.role == "source" and f".{one.name}".endswith(f".{name}")]
            if len(homes) == 1 and homes[0].kind not in ("field", "variable"):
                notes.append(_note(homes[0].path, homes[0].line, f"defines {plain(homes[0].name, 80)}"))
        return notes


def _note(path: str, line: int, evidence: str) -> Note:
    return Note(f"file {path}", f"{plain(path)}:{line} {evidence}.", "file", 80, files=(path,))


def _is_at_hand(path: str, query: GatherNotes) -> bool:
    name = path.rpartition("/")[2]
    return path in query.edited or any(name in prompt for prompt in (query.prompt, *query.earlier_prompts))
