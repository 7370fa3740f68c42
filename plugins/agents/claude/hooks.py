from msgspec.structs import replace

from vagus import Value, codec
from vagus.agents import Hook, ToolCall
from vagus.plugins.agents.claude_style import Payload, is_foreign_mcp_tool, shaped

EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
SHELL_TOOLS = ("Bash", "PowerShell")


class _Payload(Payload):
    error: str = ""
    is_interrupt: bool = False
    duration_ms: float = 0


class _Arguments(Value):
    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    new_string: str = ""
    content: str = ""
    edits: tuple["_Arguments", ...] = ()


class _Result(Value, rename="camel"):
    stdout: str = ""
    stderr: str = ""
    interrupted: bool = False
    background_task_id: str = ""


def read(body: bytes) -> Hook:
    given = codec.decode(body, _Payload)
    arguments, result = shaped(given.tool_input, _Arguments), shaped(given.tool_response, _Result)
    edit = arguments if given.tool_name in EDIT_TOOLS else _Arguments()
    call = ToolCall(
        given.tool_name,
        given.tool_use_id,
        given.tool_input,
        command=arguments.command if given.tool_name in SHELL_TOOLS else "",
        files=(edit.file_path or edit.notebook_path,),
        added="\n".join(part.new_string or part.content for part in edit.edits or [edit]),
        output="\n".join(filter(None, [given.error, shaped(given.tool_response, str), result.stdout, result.stderr])),
        failed=None if result.background_task_id else given.hook_event_name == "PostToolUseFailure",
        duration_ms=given.duration_ms,
        may_write=is_foreign_mcp_tool(given.tool_name),
    )
    return replace(given.as_hook(call), interrupted=given.is_interrupt or result.interrupted)
