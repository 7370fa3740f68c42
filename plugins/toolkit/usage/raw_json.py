"""Parts of a log's line that were left undecoded. A part of another type counts as absent."""

from typing import Any

from msgspec import Raw

from vagus import Refused, codec


def object_of(part: Raw | bytes | str) -> dict[str, Any]:
    try:
        return codec.decode(part if isinstance(part, str) else bytes(part), dict[str, Any]) if part else {}
    except Refused:
        return {}


def text_of(part: Raw) -> str:
    """A string, or the text of a list of blocks."""
    content = object_of(b'{"content":' + bytes(part) + b"}").get("content")
    return joined_text(content)


def joined_text(content: object) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = (block.get("text") for block in content if isinstance(block, dict) and not block.get("thought"))
    return "\n\n".join(text for text in texts if isinstance(text, str))
