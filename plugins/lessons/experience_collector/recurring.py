"""Command errors that come back in conversation after conversation, and the variants that work. No I/O."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import dropwhile

import msgspec

from vagus import Value
from vagus.bus.topics.commands import CommandFinished
from vagus.text import cut, mask_secrets

#: An error has recurred once this many conversations had it. The next one is told.
RECURRING = 2
#: So many conversations after that are told in any case.
ALWAYS_TOLD = 5
#: Then it is told while this share of the latest conversations had it. Otherwise most would not need the line.
LATEST_CONVERSATIONS, LEAST_SHARE = 15, 0.4
#: A variant comes within this many commands of the failure.
VARIANT_COMMANDS = 4
#: A longer command holds a script or a message, and a longer output is a program's own.
MAX_COMMAND, MAX_ERROR, MAX_OUTPUT, MAX_OUTPUT_LINES = 200, 200, 1000, 8
KEPT_ERRORS, KEPT_CONVERSATIONS = 300, 200

#: Where a command runs and how much of its output is kept do not make it another command.
_INCIDENTAL = re.compile(
    r"""^cd (?:"[^"]*"|\S+) && | 2>&1| \| (?:head|tail|grep|tee)\b(?:"[^"]*"|[^&;"])*?(?= &&|;|$)"""
)
#: These say that the command was wrong, even where a pipe hides its status.
_MISUSE = re.compile(
    r"(?i)^(?:error|fatal|npm err(?:or|!))[: ]|: (?:command )?not found|command not found|no module named"
    r"|(?:unknown|unrecognized|illegal|invalid) (?:sub)?(?:command|option|argument|flag)|is not recognized as"
)
_COMPLAINT = re.compile(r"(?i)error|not found|no such|no rule|cannot|can't|could not|invalid|denied|missing|refused")
#: A failure of the code, which an edit mends; or the agent's host declining to run the command.
_NO_LESSON = re.compile(
    r"\.\w+[:(]\d+|\d+ (?:fail|error)|FAIL|Traceback|Assertion|exited with code|<tool_use_error>|[Tt]he user|timed out"
)
#: These look into a failure or change its cause, so they are no other way to do the same thing.
_NO_VARIANT = re.compile(r"^(?:which|where|type|command|ls|man)\b|\b(?:install|help|version)\b")


class Sighting(Value):
    """One conversation's last failure with an error."""

    time: float
    command: str
    variant: str = ""


class CommandError(msgspec.Struct):
    line: str
    #: By the conversation's hash.
    sightings: dict[str, Sighting] = {}
    is_staged: bool = False

    @property
    def last_seen(self) -> float:
        return max(sighting.time for sighting in self.sightings.values())

    @property
    def pair(self) -> tuple[str, str] | None:
        """The failing command and working variant that were seen most often, if the error has recurred."""
        pairs = Counter((one.command, one.variant) for one in self.sightings.values() if one.variant)
        return pairs.most_common(1)[0][0] if pairs and len(self.sightings) >= RECURRING else None


class History(msgspec.Struct):
    """All that is stored."""

    #: By the error's line, less its numbers.
    errors: dict[str, CommandError] = {}
    #: When each conversation, by its hash, ran its first command.
    conversations: dict[str, float] = {}

    def still_recurring(self) -> Iterator[CommandError]:
        """The most frequent first."""
        for error in sorted(self.errors.values(), key=lambda error: -len(error.sightings)):
            if error.pair and (self._has_just_recurred(error) or self._is_frequent(error)):
                yield error

    def _has_just_recurred(self, error: CommandError) -> bool:
        recurred_at = sorted(one.time for one in error.sightings.values())[RECURRING - 1]
        return sum(began > recurred_at for began in self.conversations.values()) < ALWAYS_TOLD

    def _is_frequent(self, error: CommandError) -> bool:
        in_order = sorted(self.conversations, key=self.conversations.__getitem__)
        since_the_first = list(dropwhile(lambda name: name not in error.sightings, in_order))
        had_it = [name in error.sightings for name in since_the_first[-LATEST_CONVERSATIONS:]]
        return sum(had_it) >= max(RECURRING, LEAST_SHARE * len(had_it))


class Learner:
    """Adds commands to a history. Seeing a conversation again, in its log, counts nothing twice."""

    def __init__(self, history: History, shortened: dict[str, str]) -> None:
        self.history = history
        #: Folders that must not be stored, and what stands for each.
        self._shortened = shortened
        #: For each conversation, its errors that wait for a variant, and for how many more commands.
        self._waiting: dict[str, dict[str, int]] = {}

    def take(self, ran: CommandFinished) -> bool:
        """Whether the history changed."""
        conversation = hash_of(ran.conversation)
        changed = self._note_conversation(conversation, ran.time)
        waiting = {key: left - 1 for key, left in self._waiting.pop(conversation, {}).items() if left}
        command = self._cleaned(_INCIDENTAL.sub("", ran.command.strip()[: 10 * MAX_COMMAND]))
        if "\n" not in command and 0 < len(command) <= MAX_COMMAND:
            if line := self._cleaned(_error_in(ran)):
                waiting[self._failed(conversation, Sighting(ran.time, command), line)] = VARIANT_COMMANDS
                changed = True
            elif not ran.failed:
                changed |= self._worked(conversation, command, ran.time, waiting)
        if waiting:
            self._waiting[conversation] = waiting
        return changed

    def _note_conversation(self, conversation: str, time: float) -> bool:
        known = self.history.conversations
        if conversation in known:
            return False
        known[conversation] = time
        if len(known) > KEPT_CONVERSATIONS:
            oldest = min(known, key=known.__getitem__)
            del known[oldest]
            self._waiting.pop(oldest, None)
        return True

    def _failed(self, conversation: str, sighting: Sighting, line: str) -> str:
        errors, key = self.history.errors, re.sub(r"\d+", "0", line)
        sightings = errors.setdefault(key, CommandError(line)).sightings
        if conversation not in sightings or not sightings[conversation].variant:
            sightings[conversation] = sighting
        if len(sightings) > KEPT_CONVERSATIONS:
            del sightings[min(sightings, key=lambda one: sightings[one].time)]
        if len(errors) > KEPT_ERRORS:
            del errors[min(errors, key=lambda one: (bool(errors[one].pair), errors[one].last_seen))]
        return key

    def _worked(self, conversation: str, command: str, time: float, waiting: dict[str, int]) -> bool:
        changed = False
        for key, error in list(self.history.errors.items()):
            sighting = error.sightings.get(conversation)
            if any(one.command == command and one.time <= time for one in error.sightings.values()):
                del self.history.errors[key]  # the command itself works now, so nothing was wrong with it
                changed = True
            elif key in waiting and sighting and not sighting.variant and _is_variant(sighting.command, command):
                error.sightings[conversation] = Sighting(sighting.time, sighting.command, command)
                changed = True
        return changed

    def _cleaned(self, text: str) -> str:
        for folder, short in self._shortened.items():
            text = text.replace(folder, short)
        return mask_secrets(text).strip()


def hash_of(conversation: str) -> str:
    return hashlib.sha256(conversation.encode(errors="replace")).hexdigest()[:12]


def _error_in(ran: CommandFinished) -> str:
    """The line that says what was wrong with the command, if the output is no more than a short complaint."""
    if len(ran.output) > MAX_OUTPUT or _NO_LESSON.search(ran.output) or not (ran.failed or "|" in ran.command):
        return ""
    lines = list(dict.fromkeys(filter(None, map(str.strip, ran.output.splitlines()))))
    # Without a status, only an output that opens with the complaint is one: a log that is shown may hold any.
    candidates = lines if ran.failed else lines[:1]
    said = [*filter(_MISUSE.search, candidates), *filter(_COMPLAINT.search, candidates if ran.failed else ())]
    return cut(said[0], MAX_ERROR) if said and len(lines) <= MAX_OUTPUT_LINES else ""


def _is_variant(failing: str, working: str) -> bool:
    """Whether the second does the same in another way: by another program, with other flags, or spelt otherwise."""
    before, after = failing.split(), working.split()
    matcher = SequenceMatcher(None, before, after)
    if matcher.ratio() < 0.5 or (_NO_VARIANT.search(working) and not _NO_VARIANT.search(failing)):
        return False
    replaced = [
        (start, before[start:end], after[low:high])
        for how, start, end, low, high in matcher.get_opcodes()
        if how == "replace"
    ]
    return all(start == 0 or old[0].startswith("-") or _is_alike(old, new) for start, old, new in replaced)


def _is_alike(old: list[str], new: list[str]) -> bool:
    return SequenceMatcher(None, " ".join(old), " ".join(new)).ratio() > 0.6
