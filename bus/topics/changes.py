"""What changed in the work tree, and which conversation changed it.

Each new version of a file raises the tree's revision by one. Revisions last across restarts.
"""

from typing import Annotated, Literal

from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.agent import Agent, Conversation, Time
from vagus.bus.topics.sentences import Sentence

Revision = Annotated[int, Meta(ge=0)]
#: What ties a change to its author. reported: an editing tool said so. named: a command that says it writes the file
#: ran at the time. timing: only that a command which may write it ran at the time, so a person may have made it.
#: overlap: such commands of several conversations ran, and it has no author.
Attribution = Literal["reported", "named", "timing", "overlap"]


class CallStarted(Event):
    """An agent is about to run a tool that may change any file, such as a shell."""

    topic = "changes.call_started"
    private = True

    agent: Agent
    conversation: Conversation
    call_id: Annotated[str, Meta(description="Empty if unknown; the command then pairs it with its end")]
    time: Time
    command: str = ""
    cwd: Annotated[str, Meta(description="Where it starts; by default, where its end says that it ran")] = ""


class CallEnded(Event):
    """Such a tool has ended, well or badly. For a tool that names what it edits, publish `agent.file_edited`."""

    topic = "changes.call_ended"
    private = True

    agent: Agent
    conversation: Conversation
    call_id: str
    time: Time
    command: str = ""
    cwd: Annotated[str, Meta(description="Where it ran; the root by default")] = ""
    duration_ms: Annotated[float, Meta(description="0 if the agent did not say", ge=0)] = 0


class TreeChanged(Event):
    """The contents of files changed. A file that was only touched, or saved as it was, is left out."""

    topic = "changes.tree_changed"

    revision: Revision
    paths: tuple[str, ...]


class MarkTree(Query[int]):
    """Look at the disk now, and get the tree's revision. Refused, with the reason, if its files cannot be listed."""

    topic = "changes.mark"

    paths: Annotated[tuple[str, ...] | None, Meta(description="Look only at these files; all by default")] = None


class SetOrigin(Query[None]):
    """Take the tree as it is now for its beginning: `ListChanges` starts here, unless it names a revision."""

    topic = "changes.set_origin"
    private = True
    time_limit = 300.0


class Hunk(Value, array_like=True):
    """Some lines that replaced others. If there are none on a side, its start is the line after the gap."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int


class Change(Value):
    """The net change of one file. Its time, revision and author are those of its last version that counts."""

    path: str
    kind: Literal["added", "changed", "deleted"]
    time: float
    revision: int
    #: Null for a person's change, or any other that no tool call explains.
    agent: str | None
    conversation: str | None
    #: When the first version that counts was written, and every conversation that had a part.
    first_time: float
    conversations: tuple[str, ...]
    #: With `detail`: the lines that were written, numbered as in the newer text. A removal marks the line after it.
    #: An added file has all its lines here.
    lines: tuple[int, ...] = ()
    #: With `detail`: a unified diff, masked for secrets and cut at 4,000 characters. Empty if a text is not known.
    diff: str = ""
    #: With `detail`: only spacing differs, or comments that no tool reads.
    cosmetic: bool = False
    #: Null if no tool call explains it.
    attribution: Attribution | None = None
    #: Its versions have more than one author, counting a person as one.
    mixed: bool = False
    #: With `detail`: where the texts differ, in order. Empty if a text is not known.
    hunks: tuple[Hunk, ...] = ()
    #: The revision of the first version that counts. At the one before, the file was as this change found it.
    first_revision: int = 0


class Changes(Value):
    """Net changes, the latest first, and the tree's revision."""

    changes: tuple[Change, ...]
    revision: int
    #: The files that changed, and are now as they were.
    undone: tuple[str, ...] = ()
    #: Why changes in the range may be missing or lack their `detail`; empty if none are.
    gap: str = ""
    #: The conversations that have put a file back as it was, after somebody else changed it.
    undoers: tuple[str, ...] = ()
    coded: tuple[Sentence, ...] = ()


class ListChanges(Query[Changes]):
    """List the files that differ between two points. A change that was undone is left out."""

    topic = "changes.list"

    since: Annotated[int, Meta(description="From this revision", ge=0)] = 0
    until: Annotated[Revision | None, Meta(description="Up to this revision; the latest by default")] = None
    after: Annotated[float, Meta(description="Only versions written after this time")] = 0
    before: Annotated[float | None, Meta(description="Only versions written up to this time")] = None
    conversation: Annotated[str | None, Meta(description="Only what this conversation changed")] = None
    paths: Annotated[tuple[str, ...], Meta(description="Only these files")] = ()
    detail: Annotated[bool, Meta(description="Add lines, hunks, diff and cosmetic, for 100 files at most")] = False


class EarlierFiles(Value):
    """Each file that differs from how it was at some revision is in one of these."""

    #: The exact bytes that they had, secrets included.
    contents: dict[str, bytes]
    #: They did not exist.
    absent: tuple[str, ...]
    #: What they held is not known, or not exactly.
    unknown: tuple[str, ...]


class ReadEarlierFiles(Query[EarlierFiles]):
    """Get the files that have changed since a revision, as they were. Refused if that history is not all there."""

    topic = "changes.earlier_files"
    private = True

    revision: Revision
