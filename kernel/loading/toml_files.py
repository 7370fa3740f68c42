"""TOML as people type it."""

import re
import tomllib
from pathlib import Path
from typing import Any

from vagus.bus.errors import Refused
from vagus.bus.topics.sentences import say
from vagus.kernel.storage.encodings import decode_text

MAX_BYTES = 1_000_000

_CAPITAL_BOOLEAN = re.compile(r"(?im)^([^#=\n]+=[ \t]*)(true|false)(?=[ \t]*(#|$))")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refused(say("toml.unreadable", "{0} cannot be read: {1}.", str(path), str(error.strerror))) from None
    if len(raw) > MAX_BYTES:
        raise Refused(say("toml.too_large", "{0} is over the limit of 1 MB.", str(path)))
    try:
        return parse_toml(decode_text(raw))
    except tomllib.TOMLDecodeError as error:
        raise Refused(say("toml.invalid", "{0} is not valid TOML: {1}.", str(path), str(error))) from None
    except RecursionError:
        raise Refused(say("toml.too_deep", "{0} is nested too deeply.", str(path))) from None


def parse_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return tomllib.loads(_CAPITAL_BOOLEAN.sub(lambda match: match[1] + match[2].lower(), text))


def fold(key: str) -> str:
    """``limit_ms``, ``limit-ms`` and ``limitMs`` are one key."""
    return key.strip().lower().replace("_", "").replace("-", "")
