"""What an agent is told, inside its own turn."""

from typing import Annotated, Literal

from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.agent import Agent, Conversation
from vagus.bus.topics.check import Examined, Unchecked, Verdict, VerdictName
from vagus.bus.topics.sentences import Sentence, Wording

#: After "compacted", the agent has forgotten what it was told.
Moment = Literal["start", "prompt", "before_edit", "after_tool", "stop", "compacted"]


class Note(Value):
    """What one plugin has to say, in its own words. Put outside text through `vagus.text.quoted`."""

    #: A conversation hears each key once.
    key: str
    text: str
    #: The name under which it is counted, and can be switched off.
    kind: str = "note"
    #: Lower ranks come first. Problems in the running app have 10, and suggested files 80.
    rank: int = 50
    #: At a stop, the agent should go on. A stop's other notes are said only beside one that holds.
    hold: bool = False
    #: At a stop, shown to the person, where the agent can do that, and not to the model.
    for_person: bool = False
    #: If it cannot be said now, say it later. Turn this off for a note that you offer for as long as it is true.
    keep: bool = True
    #: Further keys that count as heard along with it.
    covers: tuple[str, ...] = ()
    #: The agent acted on the note if it goes on to read or change one of these.
    files: tuple[str, ...] = ()
    incidents: tuple[str, ...] = ()
    #: Once one conversation has heard it, no other of the project does.
    once: bool = False


class GatherNotes(Query[tuple[Note, ...]]):
    """Asked of every plugin that answers it, at each hook. An answer has 0.4 s, and at a stop 2 s or more."""

    topic = "briefing.notes"
    private = True
    many = True

    agent: Agent
    conversation: Conversation
    moment: Moment
    prompt: str = ""
    files: Annotated[tuple[str, ...], Meta(description="Those about to be edited, or just edited")] = ()
    added: Annotated[str, Meta(description="The text that the edit put in, if it is known")] = ""
    earlier_prompts: tuple[str, ...] = ()
    edited: Annotated[dict[str, float], Meta(description="When the conversation first changed each file")] = {}
    heard: Annotated[frozenset[str], Meta(description="The keys that it has been told")] = frozenset()
    also: Annotated[frozenset[str], Meta(description="Kinds that are off by default, and switched on")] = frozenset()


class Readiness(Value):
    """What one plugin has to say of a stop: ready, or unchecked and why."""

    plugin: str
    #: Each reason is a clause, such as ``src/cart.js: no journey ran total()``. With none, it is ready.
    unchecked: tuple[Wording, ...] = ()
    #: What it did examine, such as ``2 changed files ran in 5 journeys``.
    examined: Wording = ""
    #: It goes on examining after the stop, and the person's line says so.
    goes_on: bool = False
    #: The check gives its own, for the record of the stop.
    verdict: Verdict | None = None


class BeforeStop(Query[Readiness | bool]):
    """Asked of every plugin that answers it, before a stop's notes are gathered. True is ready, with nothing to add."""

    topic = "briefing.before_stop"
    many = True

    agent: Agent
    conversation: Conversation
    wait: Annotated[float, Meta(description="Seconds that you may take to get ready", ge=0)] = 0
    last_edit: Annotated[float | None, Meta(description="When the conversation last changed a file")] = None
    edited: Annotated[tuple[str, ...], Meta(description="The files in which its changes still stand")] = ()


class Briefing(Value):
    """At most 1,500 characters, and usually none."""

    text: str = ""
    #: At a stop: the agent should go on, for the reason in the text.
    hold: bool = False
    #: For the person: at a stop, and beside a problem that was found after one.
    notice: str = ""
    #: To be published in `BriefingDelivered`, if `confirm` was asked for and there is anything to tell.
    receipt: str = ""


class Brief(Query[Briefing]):
    """What is new to a conversation at this moment. Whatever is returned counts as told, unless `confirm` is set."""

    topic = "briefing.brief"
    private = True

    agent: Agent
    conversation: Conversation
    moment: Moment
    prompt: str = ""
    files: Annotated[tuple[str, ...], Meta(description="Those about to be edited, or just edited")] = ()
    added: Annotated[str, Meta(description="The text that the edit put in, if it is known")] = ""
    deliverable: Annotated[bool, Meta(description="False keeps the text for the next briefing that is")] = True
    wait_seconds: Annotated[float, Meta(description="How long plugins may take to get ready", ge=0, le=600)] = 0
    confirm: Annotated[bool, Meta(description="It counts as told only once its receipt is published")] = False
    subagent: Annotated[str, Meta(description="The id of a subagent, which hears apart from its parent")] = ""


class AwaitWake(Query[Briefing]):
    """Asked beside a stop. If that goes through, wait for the check to confirm a problem that would have held it.

    The answer is empty once the check has nothing more to do, or the agent is at work again.
    """

    topic = "briefing.await_wake"
    private = True
    time_limit = 900.0

    agent: Agent
    conversation: Conversation
    confirm: Annotated[bool, Meta(description="It counts as told only once its receipt is published")] = False


class BriefingDelivered(Event):
    """A briefing reached the agent. Without this, its notes are told again at the next hook."""

    topic = "briefing.delivered"

    receipt: str


class Briefed(Event):
    """An agent was told something. Page text in it is quoted."""

    topic = "briefing.told"

    agent: str
    #: A short hash of its id.
    conversation: str
    moment: Moment
    text: str
    time: float
    incidents: tuple[str, ...] = ()
    hold: bool = False
    #: The id of the turn. Empty before the first.
    turn: str = ""


class ListBriefings(Query[tuple[Briefed, ...]]):
    """Exactly what agents were told, latest first."""

    topic = "briefing.list"

    incident: Annotated[str | None, Meta(description="Only those that spoke of this incident")] = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 20


StopOutcome = Literal["held", "ready", "unchecked", "nothing changed", "woken"]
NotHeld = Literal["hold_stop is false", "muted", "already held once", "not deliverable"]


class OpenProblem(Value):
    """A new problem that the check had at a stop."""

    id: str
    message: str
    #: Whose change was its suspect: this conversation's, only others', or nobody's.
    blame: Literal["own", "other", "none"]


class Stop(Value):
    """The record of one stop, held or not, or of a wake-up after one."""

    time: float
    agent: str
    #: A short hash of its id, as in `Briefed`.
    conversation: str
    outcome: StopOutcome
    #: The latest 100 files in which its changes stood, and how many there were in all.
    files: tuple[str, ...] = ()
    file_count: int = 0
    #: Why it went through, if a note would have held it.
    not_held: NotHeld | None = None
    #: What was left unchecked, and why: the first 200.
    reasons: tuple[str, ...] = ()
    examined: tuple[str, ...] = ()
    #: Those that held it, or would have.
    incidents: tuple[str, ...] = ()
    told_agent: str = ""
    told_person: str = ""
    #: False if there was something to tell, and the hook did not confirm that it had printed it.
    delivered: bool = True
    #: How long the stop waited; for a wake-up, the time since the stop began.
    seconds: float = 0
    turn: str = ""
    #: The check's, for the whole tree. Null if the stop did not call for one.
    verdict: VerdictName | None = None
    #: What that says of `files`, and the first 20 of its problems.
    examined_files: tuple[Examined, ...] = ()
    unchecked_files: tuple[Unchecked, ...] = ()
    problems: tuple[OpenProblem, ...] = ()
    coded: tuple[Sentence, ...] = ()


class ListStops(Query[tuple[Stop, ...]]):
    """List the agents' stops, held or not, latest first."""

    topic = "briefing.stops"

    conversation: Annotated[str | None, Meta(description="Only those with this short id")] = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 20


class StopMissed(Event):
    """A stop went through without its briefing, which failed or was late."""

    topic = "briefing.stop_missed"

    agent: Agent
    conversation: Conversation
    time: float
    reason: Wording
    #: What the person was told instead.
    notice: str
    seconds: float


class NoteCount(Value):
    """How often notes of one kind were said, and how often the agent then read or changed a file that they named."""

    kind: str
    said: int = 0
    #: How many of those said named a file. Of the rest, it cannot be told whether the agent acted.
    actionable: int = 0
    acted_on: int = 0
    muted: bool = False


class CountNotes(Query[tuple[NoteCount, ...]]):
    """For each kind of note, how often it was said and how often the agent then acted on it."""

    topic = "briefing.counts"


class ConversationSoFar(Value):
    prompts: tuple[str, ...] = ()
    edited_files: tuple[str, ...] = ()


class GetConversation(Query[ConversationSoFar]):
    """The last few prompts and edits of the latest conversation, oldest first."""

    topic = "briefing.conversation"
    private = True
