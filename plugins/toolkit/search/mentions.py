"""The names and paths that a piece of prose mentions."""

import re

_QUOTED = re.compile(r"`([A-Za-z_$][\w$.]{0,100})(?:\([^`\n]{0,100}\))?`", re.ASCII)
_WORD = re.compile(r"(?<![\w$./@-])[A-Za-z_$][\w$]{0,100}(?:(?:\.|::)[A-Za-z_$][\w$]{0,100}){0,5}(\()?", re.ASCII)
_NO_PLAIN_WORD = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|\w_\w|^_\w|\w\w\.\w\w|::")
_PATH = re.compile(
    r"(?<![\w./\\-])@?((?:[\w.@\[\]-]{1,100}[/\\]){0,30}[\w.\[\]-]{1,100}\.[A-Za-z][a-z0-9]{0,6})(?![A-Za-z0-9_(])"
)
_ASCII_PATH = re.compile(_PATH.pattern, re.ASCII)
MOST = 30


def code_names(text: str) -> list[str]:
    """What is in backticks, is called, or is spelt as no plain word is."""
    names = _QUOTED.findall(text)
    names += [word[0].rstrip("(") for word in _WORD.finditer(text) if word[1] or _NO_PLAIN_WORD.search(word[0])]
    return list(dict.fromkeys(names))[:MOST]


def file_names(text: str) -> list[str]:
    """What could be a file. Chinese puts no space around one, so each is also tried without its Chinese."""
    return list(dict.fromkeys([*_PATH.findall(text), *_ASCII_PATH.findall(text)]))[:MOST]
