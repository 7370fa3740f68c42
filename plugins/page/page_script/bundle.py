"""Joins the script's modules into the one classic script that pages load, so that it runs before their own code.

The modules use named imports without `as`, `export` before a declaration, and top-level names that are all different.
"""

import re
from collections.abc import Iterator
from pathlib import Path

MODULES = Path(__file__).with_name("script")

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def bundle() -> str:
    """The main module and all that it imports."""
    return '(() => {\n"use strict";\n' + "\n".join(_texts("main.js", set())) + "})();\n"


def _texts(name: str, seen: set[str]) -> Iterator[str]:
    """A module's text, after those of the modules that it imports."""
    seen.add(name)
    text = (MODULES / name).read_text("utf-8")
    for imported in _IMPORT.findall(text):
        if imported not in seen:
            yield from _texts(imported, seen)
    yield _EXPORT.sub("", _IMPORT.sub("", text))
