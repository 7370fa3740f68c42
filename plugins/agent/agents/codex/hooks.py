import re

from msgspec.structs import replace

from vagus import Value, codec
from vagus.agents import Hook, ToolCall
from vagus.plugins.agent.agents.claude_style import Payload, is_foreign_mcp_tool, shaped
from vagus.plugins.agent.agents.patches import added_by, patched_files

SHELL_TOOLS = ("Bash", "shell", "exec_command", "shell_command", "local_shell")

_HEADER = re.compile(r"(?:Chunk ID: .*\n)?(?:Wall time: .*\n)?(?:Exit code:|Process exited with code) (-?\d{1,9})\b")


class _Arguments(Value):
    command: str | list[str] = ""


class _Result(Value, rename={"is_error": "isError"}):
    output: str = ""
    exit_code: int | None = None
    is_error: bool = False


def read(body: bytes) -> Hook:
    given = codec.decode(body, Payload)
    words, result = shaped(given.tool_input, _Arguments).command, shaped(given.tool_response, _Result)
    text = words if isinstance(words, str) else "\n".join(words)
    command = text if given.tool_name in SHELL_TOOLS else ""
    patch = text if given.tool_name == "apply_patch" or "apply_patch" in command[:200] else ""
    output = shaped(given.tool_response, str) or result.output
    code = _exit_code(result, output)
    call = ToolCall(
        given.tool_name,
        given.tool_use_id,
        given.tool_input,
        command=command,
        files=patched_files(patch),
        added=added_by(patch),
        output=output,
        failed=None if command and code is None else bool(code) or result.is_error,
        may_write=is_foreign_mcp_tool(given.tool_name),
    )
    hook = given.as_hook(call)
    return replace(hook, carries_context=hook.step != "before_tool")


def _exit_code(result: _Result, output: str) -> int | None:
    """A command's output usually comes bare. A first line with no time beside it may be the command's own."""
    header = _HEADER.match(output)
    if header and "Wall time: " in output[:200]:
        return int(header[1])
    return result.exit_code
