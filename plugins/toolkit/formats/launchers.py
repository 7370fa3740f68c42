"""Finding the program that a command's words really run: behind a launcher, or in a script of package.json."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec

from vagus.plugins.toolkit.source.files import read_source

Words = tuple[str, ...]

PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")

_UV_OPTIONS = "--with --with-requirements --extra --group --python -p --package --project --directory --env-file --from"
#: What only starts the program that follows it, and those of its options that take a value.
_LAUNCHERS: Mapping[str, str] = {
    **dict.fromkeys(
        ["exec", "command", "mise exec", "nohup", "stdbuf", "corepack", "cross-env", "bundle exec", "poetry run"], ""
    ),
    **dict.fromkeys(["pipenv run", "pdm run", "hatch run", "rye run", "pixi run", "pipx run"], ""),
    **dict.fromkeys(["npx", "bunx", "pnpx", "bun x", "npm exec"], "-p --package -w --workspace"),
    **dict.fromkeys(["pnpm exec", "pnpm dlx", "yarn exec", "yarn dlx"], "-p --package"),
    **dict.fromkeys(["uv run", "uv tool run", "uvx"], _UV_OPTIONS),
    **dict.fromkeys(["conda run", "mamba run", "micromamba run"], "-n --name -p --prefix"),
    **dict.fromkeys(["c8", "nyc"], "-r --reporter"),
    **dict.fromkeys(["timeout", "gtimeout"], "-k -s"),
    "coverage run": "--source --rcfile --include --omit",
    "dotenv": "-e",
    "env": "-u",
    "nice": "-n",
    "sudo": "-u",
    "time": "-f",
    "xvfb-run": "-s -n",
}
#: A variable or a time limit, between a launcher and its program.
_SETTING = re.compile(r"\w+=.*|\d[\d.]*[smhd]?")
_PYTHON = re.compile(r"python[\d.]*|py")


class _Package(msgspec.Struct):
    scripts: dict[str, str] = {}


def program_name(word: str) -> str:
    """Without its folder, its version and the ending that Windows gives it."""
    return re.sub(r"\.(?:exe|cmd|bat)$|(?<=\w)@.*", "", word.rpartition("/")[2].lower())


def is_python(name: str) -> bool:
    return bool(_PYTHON.fullmatch(name))


def without_launchers(words: Words) -> Words:
    """``uv run python -m pytest -q`` gives ``pytest -q``."""
    while launched := _launched_by(words):
        words = launched
    return words


def from_first_operand(arguments: Words, with_value: Collection[str] = ()) -> Words:
    """Drop the leading options. `with_value` names those that take the next word as their value."""
    at = 0
    while at < len(arguments) and (arguments[at].startswith(("-", "+")) or _SETTING.fullmatch(arguments[at])):
        at += 2 if arguments[at] in with_value else 1
    return arguments[at:]


def package_scripts(folder: Path) -> dict[str, str]:
    """It blocks, to read package.json."""
    try:
        return msgspec.json.decode(read_source(folder / "package.json") or "{}", type=_Package).scripts
    except msgspec.MsgspecError:
        return {}


def _launched_by(words: Words) -> Words:
    name = program_name(words[0])
    if is_python(name):
        rest = from_first_operand(words[1:], ("-X", "-W"))
        options = words[1 : len(words) - len(rest)]
        if options and options[-1].startswith("-m") and options[-1] != "-m":
            return (options[-1].removeprefix("-m"), *rest)
        return rest if "-m" in options or (rest and rest[0].endswith("manage.py")) else ()
    for length in (3, 2, 1):
        launcher = " ".join((name, *words[1:length]))
        if launcher in _LAUNCHERS:
            return from_first_operand(words[length:], _LAUNCHERS[launcher].split())
    return ()
