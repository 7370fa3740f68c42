"""What vagus must know of a coding agent: its hook format, its settings files and its logs."""

from collections.abc import Callable, Iterable
from typing import Literal

from vagus.bus.messages import Value
from vagus.bus.topics.briefing import Briefing
from vagus.kernel.loading.log_format import LogFormat

#: "edited" and "replied" are for agents that report an edit apart from its tool call, or a reply apart from the stop.
Step = Literal["start", "compacted", "prompt", "before_tool", "after_tool", "edited", "replied", "stop", "other"]
#: The settings of one person in one project, those that a team commits, or one person's for every project.
Scope = Literal["personal", "shared", "user"]


class ToolCall(Value):
    name: str
    #: The agent's id for the call, as in its log.
    id: str = ""
    #: As decoded JSON.
    arguments: object = None
    #: The command line, if the tool is a shell.
    command: str = ""
    #: The files that the call names as those it edits, absolute or from the hook's `cwd`, and the text it puts in.
    files: tuple[str, ...] = ()
    added: str = ""
    output: str = ""
    #: None if the agent does not say.
    failed: bool | None = False
    duration_ms: float = 0


class Hook(Value):
    """One hook's input, in the same words for every agent."""

    step: Step
    conversation: str
    #: The agent's own name for the event.
    event: str = ""
    cwd: str = ""
    prompt: str = ""
    reply: str = ""
    model: str = ""
    call: ToolCall | None = None
    interrupted: bool = False
    #: False if the agent drops text given here. The briefing then waits for a hook that carries it.
    carries_context: bool = True


class HookFormat(Value):
    #: Raises `Refused` for input that is not in the format.
    read: Callable[[bytes], Hook]
    #: The JSON that the hook program prints. An empty object prints nothing.
    answer: Callable[[Hook, Briefing], dict[str, object]]
    #: For an agent that also runs other agents' hooks: whether it sent this input.
    is_sender: Callable[[bytes], bool] | None = None


class Wiring(Value):
    """What `vagus init` wants an agent's settings to say."""

    scope: Scope
    #: A shell command line, and a program with its arguments.
    hook_command: str
    mcp_command: tuple[str, ...]
    #: The time-out to set for hooks.
    seconds: int
    #: Markdown for the agent's instructions.
    guidance: str


class Setting(Value):
    """vagus's part of one file. A dictionary is merged into a JSON file; a text goes between two comment lines."""

    purpose: Literal["hooks", "mcp", "guidance"]
    #: From the project's root.
    file: str
    content: dict[str, object] | str
    #: What a text file starts with, if it has to be made.
    head: str = ""


class Agent(Value):
    #: As in `vagus init --agent NAME`, `vagus-hook NAME` and the usage tables.
    name: str
    hooks: HookFormat | None = None
    settings: Callable[[Wiring], Iterable[Setting]] | None = None
    #: Files or folders that show that a project uses it.
    signs: tuple[str, ...] = ()
    #: What its user must still do after `vagus init`.
    advice: str = ""
    logs: LogFormat | None = None
