"""Counts and outside text as they are shown to people and agents."""

import json
import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_RAW_IN_JSON = re.compile(rb"\xc2[\x80-\x9f]|\xe2\x80[\xaa-\xae]|\xe2\x81[\xa6-\xa9]")
_TAG_START = re.compile("<(?! )")
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e007f]")


def counted(count: int, noun: str) -> str:
    """``1 file``, ``1,200 files``: for nouns whose plural adds an s."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cut(text: str, length: int) -> str:
    """At most ``length`` characters, with an ellipsis where some are left out."""
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def harmless(text: object) -> str:
    """For a terminal: no control character but line ends and tabs."""
    return _CONTROL.sub("\ufffd", str(text).replace("\r\n", "\n"))


def harmless_json(text: bytes) -> bytes:
    """For a terminal: the same JSON, with the control characters escaped that JSON allows to stand as they are."""
    return _RAW_IN_JSON.sub(lambda found: json.dumps(found[0].decode())[1:-1].encode(), text)


def plain(text: str, limit: int = 160) -> str:
    """For a name in a briefing: one short line, with nothing invisible in it and no tag that the agent's host reads."""
    line = " ".join(_UNSEEN.sub(" ", text[: 8 * limit]).split())
    return _TAG_START.sub("‹", cut(line, limit))


def quoted(text: str, limit: int = 200) -> str:
    """For prose or code in a briefing: `plain`, as a JSON string, so the text cannot end its own quotation."""
    without_tags = plain(text, limit).replace("<", "‹").replace(">", "›").replace("=›", "=>")
    return json.dumps(without_tags, ensure_ascii=False)
