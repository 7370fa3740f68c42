"""What the name of an MCP server's tool says of whether it writes files."""

import re

_WORD = re.compile(r"[A-Z]?[a-z]+")
_READING = re.compile(r"get|list|read|search|find|fetch|query|view|show|describe|wait|browser|navigate|tests?|lint")
_WRITING = re.compile(
    r"write|edit|create|update|delete|remove|move|rename|replace|insert|apply|patch|save|fix|format|generate|execute"
)


def only_reads(tool: str) -> bool:
    """``mcp__playwright__browser_wait_for`` does. A name that says neither is taken to write."""
    words = [word.lower() for word in _WORD.findall(tool.rpartition("__")[2])]
    return any(map(_READING.fullmatch, words)) and not any(map(_WRITING.fullmatch, words))
