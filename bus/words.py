"""Counts and long texts as they are shown to people and agents."""


def counted(count: int, noun: str) -> str:
    """``1 file``, ``1,200 files``: for nouns whose plural adds an s."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def cut(text: str, length: int) -> str:
    """At most ``length`` characters, with an ellipsis where some are left out."""
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"
