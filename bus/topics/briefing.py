"""What an agent is told, inside its own turn."""

from typing import Annotated, Literal

from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.agent import Agent, Conversation

Moment = Literal["start", "prompt", "before_edit", "after_tool", "stop"]


class Briefing(Value):
    """At most 1,500 characters, and usually none."""

    text: str = ""
    #: At a stop: the agent should go on, for the reason in the text.
    hold: bool = False
    #: At a stop: an open page has yet to run the last edit. Ask again with `await_page`.
    awaits_page: bool = False


class Brief(Query[Briefing]):
    """What is new to a conversation at this moment. Whatever is returned counts as told."""

    topic = "briefing.brief"
    private = True

    agent: Agent
    conversation: Conversation
    moment: Moment
    prompt: str = ""
    files: Annotated[tuple[str, ...], Meta(description="Those about to be edited, or just edited")] = ()
    added: Annotated[str, Meta(description="The text that the edit put in, if it is known")] = ""
    deliverable: Annotated[bool, Meta(description="False keeps the text for the next briefing that is")] = True
    await_page: Annotated[bool, Meta(description="At a stop: wait up to 2 s for the page's verdict")] = False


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
