import json
import re

from vagus import Value, codec
from vagus.agents import Hook, Setting, ToolCall, Wiring
from vagus.plugins.agents.claude_style import Payload, hook_settings, shaped

SHELL_TOOLS = ("Bash", "shell", "exec_command", "shell_command", "local_shell")

_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$")
_EXIT_CODE = re.compile(r"(?im)^(?:process exited with code|exit code:?) (-?\d{1,9})")
_TRACE = re.compile(r"(?m)^Traceback \(most recent call last\):|^    at .{1,500}:\d+:\d+\)?$")
_READERS = ("cat", "grep", "rg", "head", "tail", "sed", "less", "git", "echo", "printf", "type")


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
    call = ToolCall(
        given.tool_name,
        given.tool_use_id,
        given.tool_input,
        command=command,
        files=tuple(_PATCHED_FILE.findall(patch)),
        added="\n".join(line[1:] for line in patch.split("\n") if line.startswith("+")),
        output=output,
        failed=result.is_error or bool(result.exit_code) or _has_failed(command, output),
    )
    return given.as_hook(call)


def _has_failed(command: str, output: str) -> bool:
    if code := _EXIT_CODE.search(output[:400]):
        return int(code[1]) != 0
    # A command's output may come with no status. A trace that is not merely being read then stands for one.
    return bool(command) and not command.startswith(_READERS) and bool(_TRACE.search(output[-20_000:]))


def settings(wiring: Wiring) -> list[Setting]:
    events = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop"))
    program, *arguments = (json.dumps(word, ensure_ascii=False) for word in wiring.mcp_command)
    server = f"[mcp_servers.vagus]\ncommand = {program}\nargs = [{', '.join(arguments)}]\n"
    return [
        Setting("hooks", ".codex/hooks.json", hook_settings(wiring.hook_command, wiring.seconds, events)),
        Setting("mcp", ".codex/config.toml", server),
        Setting("guidance", "AGENTS.md", wiring.guidance),
    ]
