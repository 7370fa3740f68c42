"""The import aliases in the settings of Vite, webpack and their like, read as text. No I/O."""

import posixpath
import re
from collections.abc import Iterator

_ALIAS = re.compile(
    r"""(?:find\s*:\s*["'](?P<find>[^"']+)["']\s*,\s*replacement|["']?(?P<key>[\w@~#$/*-]+)["']?)\s*:\s*"""
    r"""(?P<value>(?:[\w.]+\((?:[^()]|\([^()]*\))*\)|["'`][^"'`]*["'`]))"""
)


def aliases_in(text: str, folder: str) -> Iterator[tuple[str, str]]:
    """Each with the place that it stands for. `folder` holds the settings."""
    for found in _ALIAS.finditer(text.partition("alias")[2]):
        pieces = re.findall(r"""["'`](?:\$\{[^}]*\})?([^"'`]*)["'`]""", found["value"])
        if pieces:
            target = posixpath.join(folder, *(piece.strip("/*") for piece in pieces))
            yield (found["find"] or found["key"]).rstrip("/*$"), target
