"""The input of `apply_patch`, the editing tool that several agents give to OpenAI's models."""

import re

_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$")


def patched_files(patch: str) -> tuple[str, ...]:
    return tuple(_PATCHED_FILE.findall(patch))


def added_by(patch: str) -> str:
    return "\n".join(line[1:] for line in patch.split("\n") if line.startswith("+"))
