"""The shell commands that an agent ran."""

from vagus.bus.messages import Event
from vagus.bus.topics.agent import Conversation, Time


class CommandFinished(Event):
    """An agent's shell command ended. Its text and output are masked for secrets."""

    topic = "commands.finished"
    private = True

    conversation: Conversation
    command: str
    #: The start of it, if it is long.
    output: str
    failed: bool
    time: Time
