"""What an agent is told, inside its own turn."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.agent import Agent, Conversation

Moment = Literal["start", "prompt", "before_edit", "after_tool", "stop"]


class Briefing(Value):
    """At most 1,500 characters, and usually none."""

    text: str = ""
    #: At a stop: the agent should go on, for the reason in the text.
    hold: bool = False


class Brief(Query[Briefing]):
    """What is new to a conversation at this moment. Whatever is returned counts as told."""

    topic = "briefing.brief"
    private = True

    agent: Agent
    conversation: Conversation
    moment: Moment
    prompt: str = ""
    files: Annotated[tuple[str, ...], Meta(description="Those about to be edited, or just edited")] = ()
    deliverable: Annotated[bool, Meta(description="False keeps the text for the next briefing that is")] = True


class Briefed(Event):
    """An agent was told something. Page text in it is quoted."""

    topic = "briefing.told"

    agent: str
    conversation: str
    moment: Moment
    text: str
    time: float
    incidents: tuple[str, ...] = ()
    hold: bool = False


class ListBriefings(Query[tuple[Briefed, ...]]):
    """Exactly what agents were told, latest first."""

    topic = "briefing.list"

    incident: Annotated[str | None, Meta(description="Only those that spoke of this incident")] = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 20


class ConversationSoFar(Value):
    prompts: tuple[str, ...] = ()
    edited_files: tuple[str, ...] = ()


class GetConversation(Query[ConversationSoFar]):
    """The last few prompts and edits of the latest conversation, oldest first."""

    topic = "briefing.conversation"
    private = True


class HandleHook(Query[dict[str, Any]]):
    """Take one hook's input, in the agent's own format, and give the output in that format."""

    topic = "hooks.handle"
    private = True

    agent: Literal["claude", "codex", "cursor"]
    input: dict[str, Any]
