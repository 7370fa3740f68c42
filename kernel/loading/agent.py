"""What vagus must know of a coding agent: its hook format, its settings files and its logs."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from vagus.bus.messages import Value
from vagus.bus.topics.briefing import Briefing
from vagus.kernel.loading.log_format import LogFormat

#: "edited" and "replied" are for agents that report an edit apart from its tool call, or a reply apart from the stop.
Step = Literal["start", "compacted", "prompt", "before_tool", "after_tool", "edited", "replied", "stop", "other"]
#: The settings of one person in one project, those that a team commits, or one person's for every project.
Scope = Literal["personal", "shared", "user"]
Purpose = Literal["hooks", "mcp", "guidance", "statusline"]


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
    #: None if the hook does not say. vagus then looks for a command's exit code in the agent's log.
    failed: bool | None = False
    duration_ms: float = 0
    #: It may change files that it does not name, as a tool of an MCP server may. A shell always may.
    may_write: bool = False


class TurnTokens(Value):
    """For an agent whose hooks report tokens, because its logs do not. An id that comes again counts once."""

    id: str
    #: Uncached input only.
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0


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
    #: The id of the subagent at work, if it shares its parent's `conversation`.
    subagent: str = ""
    #: The path of the conversation's log.
    log: str = ""
    tokens: TurnTokens | None = None


class HookFormat(Value):
    #: Raises `Refused` for input that is not in the format.
    read: Callable[[bytes], Hook]
    #: The JSON that the hook program prints. An empty object prints nothing.
    answer: Callable[[Hook, Briefing], dict[str, object]]
    #: The other agents whose hooks it also runs, each with a test of whether an input to those came from this one.
    also_runs: dict[str, Callable[[bytes], bool]] = {}


class Wiring(Value):
    """What `vagus init` wants an agent's settings to say."""

    scope: Scope
    #: A command line for sh or PowerShell, which exits 0 even where vagus is not installed.
    hook_command: str
    #: A program with its arguments.
    mcp_command: tuple[str, ...]
    #: The time-out to set for hooks. It leaves a stop the time to wait for the app's check.
    seconds: int
    #: Markdown for the agent's instructions.
    guidance: str
    #: A shell command line that prints one line for a status bar.
    status_command: str


class Setting(Value):
    """vagus's part of one file. A dictionary is merged into a JSON file; a text goes between two comment lines."""

    purpose: Purpose
    #: From the project's root; absolute for the scope "user".
    file: str
    content: dict[str, object] | str
    #: What a text file starts with, if it has to be made.
    head: str = ""
    #: It is left out if one of these JSON files has a key of `content`, which it would override.
    unless_in: tuple[str, ...] = ()


class Obstacle(Value):
    """Something in the agent's own settings that keeps it from using what `vagus init` wrote."""

    purpose: Purpose
    detail: str
    fix: str
    #: `vagus doctor` fails on an obstacle that is certain, and notes any other.
    certain: bool = True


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
    #: It counts as installed if one of these programs is on PATH, or if its user's folder exists.
    programs: tuple[str, ...] = ()
    #: Where it keeps its user's settings. Without this, `settings` is never asked for the scope "user".
    user_folder: Callable[[], Path] | None = None
    #: For `vagus doctor`, given the project's root.
    obstacles: Callable[[Path], Iterable[Obstacle]] | None = None
