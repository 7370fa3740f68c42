"""What the text of a script or a patch shows of the files that it writes. No I/O."""

import re
import sys

#: Enough for any command line, and for the part of a script in which it names its files.
READ_CHARS = 16_000
MOST_PATHS = 200

_WORD = re.compile(r"""(?:[^\s'"\\<>|&;(),=]|\\.)+""")
_QUOTED = re.compile(r"""(?=(['"])([^'"\n]{1,300})\1)""")
_LITERAL = r"""\(\s*+['"]([^'"\n]{1,300})['"]\s*+"""
_WRITTEN_PATH = re.compile(
    rf"""(?:writeFile|appendFile)(?:Sync)?{_LITERAL},|\bopen{_LITERAL},\s*+(?:mode=)?['"](?:[wax]|r\+)"""
    rf"""|Path{_LITERAL}\)\.write_"""
)
_PATCHED_PATH = re.compile(
    r"^(?:(?:\+\+\+|---) (?:[ab]/)?|\*\*\* (?:Add|Update|Delete) File: )([^\t\n]+)", re.MULTILINE
)
_WRITING_CALL = re.compile(
    r"""(?<!stdout\.)(?<!stderr\.)write|append_?file|,\s*+(?:mode=)?['"](?:[wax]|r\+)[bt+]*['"]|rename|unlink|remove"""
    r"|\brm|copy|\bcp|truncate|inplace|os\.replace|shutil|subprocess|system|popen|exec|spawn|eval|runpy|import_",
    re.IGNORECASE,
)
_PYTHON_IMPORT = re.compile(r"(?:^|;)[ \t]*+(?:from (\w+)|import ([\w., ]+))", re.MULTILINE)
_NODE_IMPORT = re.compile(r"""(?:require\(|import\(|from |import )['"](?:node:)?([^'"\n]{1,300})['"]""")
_NODE_MODULES = ("assert", "crypto", "fs", "fs/promises", "http", "net", "os", "path", "timers/promises", "url", "util")


def possible_paths(text: str) -> list[str]:
    """The words and quoted texts that could be files' names."""
    text = text[:READ_CHARS]
    words = [word.replace("\\ ", " ") for word in _WORD.findall(text)]
    quoted = [path for _, path in _QUOTED.findall(text)]
    found = [name for name in dict.fromkeys([*quoted, *words]) if "." in name.strip(".") and "*" not in name]
    return found[:MOST_PATHS]


def written_paths(text: str) -> list[str]:
    """The files that code opens for writing by their names, or that a patch changes."""
    text = text[:READ_CHARS]
    return [*map("".join, _WRITTEN_PATH.findall(text)), *_PATCHED_PATH.findall(text)][:MOST_PATHS]


def only_reads(text: str) -> bool:
    """Whether Python or JavaScript neither writes nor loads anything, beyond its standard library, that might."""
    if not text.strip() or len(text) > READ_CHARS or _WRITING_CALL.search(text):
        return False
    imported = [name for found in _PYTHON_IMPORT.findall(text) for name in "".join(found).split(",")]
    packages = {re.split(r"[. ]", name.strip())[0] for name in imported}
    return packages <= sys.stdlib_module_names and set(_NODE_IMPORT.findall(text)) <= set(_NODE_MODULES)
