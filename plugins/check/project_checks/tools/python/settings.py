"""A tool's own settings, from whichever of its files a folder has. It blocks."""

import configparser
import shlex
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vagus.plugins.toolkit.source.files import read_source

Table = dict[str, Any]

#: Each tool's files in the order in which it looks, with the section. None: the file is the tool's own, and JSON.
_PLACES: dict[str, Sequence[tuple[str, str | None]]] = {
    "ruff": ((".ruff.toml", ""), ("ruff.toml", ""), ("pyproject.toml", "tool.ruff")),
    "mypy": (("mypy.ini", "mypy"), (".mypy.ini", "mypy"), ("pyproject.toml", "tool.mypy"), ("setup.cfg", "mypy")),
    "pyright": (("pyrightconfig.json", None), ("pyproject.toml", "tool.pyright")),
    "basedpyright": (("pyproject.toml", "tool.basedpyright"),),
    "pytest": (
        ("pytest.toml", "pytest"),
        (".pytest.toml", "pytest"),
        ("pytest.ini", "pytest"),
        (".pytest.ini", "pytest"),
        ("pyproject.toml", "tool.pytest.ini_options"),
        ("pyproject.toml", "tool.pytest"),
        ("tox.ini", "pytest"),
        ("setup.cfg", "tool:pytest"),
    ),
}
FILE_NAMES = frozenset(name for places in _PLACES.values() for name, _ in places)


def settings_of(tool: str, folder: Path) -> Table | None:
    """None if the folder has none. Those that cannot be read are empty, and the tool will say what is wrong."""
    for name, section in _PLACES.get(tool, ()):
        text = read_source(folder / name)
        if text is None:
            continue
        if section is None:
            return {}
        found = table_in(text, section) if name.endswith(".toml") else _section_in(text, section)
        if found is not None or tool in name:
            return found or {}
    return None


def table_in(toml: str, name: str) -> Table | None:
    """The table with a dotted name."""
    try:
        found: Any = tomllib.loads(toml)
    except (tomllib.TOMLDecodeError, RecursionError):
        return {} if f"[{name}" in toml else None
    for key in filter(None, name.split(".")):
        found = found.get(key) if isinstance(found, dict) else None
    return found if isinstance(found, dict) else None


def _section_in(ini: str, name: str) -> Table | None:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True)
    try:
        parser.read_string(ini)
    except (configparser.Error, AttributeError):  # the second is for an indented line under a key without a value
        return {} if f"[{name}]" in ini else None
    return dict(parser[name]) if parser.has_section(name) else None


def words_in(value: object) -> list[str]:
    """Of a list, or of text as a shell would split it."""
    if isinstance(value, list):
        return [str(one) for one in value]
    try:
        return shlex.split(value) if isinstance(value, str) else []
    except ValueError:
        return str(value).split()
