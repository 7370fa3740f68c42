import re
from collections.abc import Mapping

from msgspec.structs import replace

from vagus import Value, codec
from vagus.agents import Hook, Step, ToolCall
from vagus.plugins.agent.agents.claude_style import Payload, is_foreign_mcp_tool, shaped

STEPS: Mapping[str, Step] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "BeforeTool": "before_tool",
    "AfterTool": "after_tool",
    "AfterAgent": "stop",
}
EDIT_TOOLS = ("write_file", "replace")
SHELL_TOOL = "run_shell_command"

#: What Gemini CLI puts around a command's output. It gives an exit code only if that is not 0.
_OPENING = re.compile(r"\A(?:<untrusted_context>\n)?Output: ")
_CLOSING_LINE = r"\n(?:Error|Exit Code|Signal|Background PIDs|Process Group PGID): .*|\n</untrusted_context>"
_CLOSING = re.compile(rf"(?:{_CLOSING_LINE})*\Z")
_FAILURE = re.compile(r"\n(?:Exit Code: -?[1-9]|Signal: )")
_CLOSING_CHARS = 500
#: In a run with no terminal, what a start hook said is put before the prompt.
_OUR_CONTEXT = re.compile(r"\A<hook_context>.*?</hook_context>\s*", re.DOTALL)


class _Payload(Payload):
    prompt_response: str = ""


class _Arguments(Value):
    command: str = ""
    is_background: bool = False
    file_path: str = ""
    content: str = ""
    new_string: str = ""


class _Result(Value, rename="camel"):
    llm_content: object = ""
    error: object = None


def read(body: bytes) -> Hook:
    given = codec.decode(body, _Payload)
    arguments, result = shaped(given.tool_input, _Arguments), shaped(given.tool_response, _Result)
    edit = arguments if given.tool_name in EDIT_TOOLS else _Arguments()
    call = ToolCall(
        given.tool_name,
        arguments=given.tool_input,
        files=(edit.file_path,),
        added=edit.content or edit.new_string,
        output=shaped(result.llm_content, str),
        failed=bool(result.error),
        may_write=is_foreign_mcp_tool(given.tool_name),
    )
    hook = given.as_hook(_as_command(call, arguments) if given.tool_name == SHELL_TOOL else call, STEPS)
    return replace(
        hook,
        prompt=_OUR_CONTEXT.sub("", given.prompt) if hook.step == "prompt" else "",
        reply=given.prompt_response,
        carries_context=hook.step != "before_tool",
    )


def _as_command(call: ToolCall, arguments: _Arguments) -> ToolCall:
    closing = next(_CLOSING.finditer(call.output[-_CLOSING_CHARS:]))[0]
    has_ended = bool(_OPENING.match(call.output)) and not arguments.is_background
    failed = call.failed or bool(_FAILURE.search(closing))
    output = _OPENING.sub("", call.output.removesuffix(closing))
    return replace(call, command=arguments.command, output=output, failed=failed if failed or has_ended else None)
