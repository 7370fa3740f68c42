"""The commands behind a task's name, in package.json, a Makefile or a justfile. Every call blocks."""

import fnmatch
import re
import shlex
from pathlib import Path

from vagus import Value
from vagus.plugins.toolkit.formats.launchers import Words, from_first_operand, package_scripts
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.tree.change_tracker.writes.programs import operands

_RECIPE_FILES = {
    **dict.fromkeys(["make", "gmake"], ("GNUmakefile", "Makefile", "makefile")),
    "just": ("justfile", "Justfile", ".justfile"),
}
_SCRIPT_RUNNERS = ("run-s", "run-p", "npm-run-all")
#: Nearly all of their many tasks are steps of a build.
_BUILD_TOOLS = ("mvn", "mvnw", "gradle", "gradlew", "sbt", "ant", "tox", "nox", "nx")
#: Each of their operands is a task.
RUNNERS = (
    *_RECIPE_FILES,
    *_SCRIPT_RUNNERS,
    *_BUILD_TOOLS,
    "turbo",
    "lerna",
    "concurrently",
    "task",
    "rake",
    "poe",
    "invoke",
)

_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--dir", "--cwd")
_WORKSPACE_OPTIONS = ("--filter", "-F", "--workspace", "workspace")
_OTHER_OPTIONS = ("-f", "--file", "-pl", "--projects", "-P", "-p", "-x", "--tests", "-k", "--scope", "--loglevel")
_RULE = re.compile(
    r"^([^\s:#=][^:#=\n]*+):(?!:?=)([^\n#;]*+);?([^\n]*+(?:\n[ \t][^\n]*+|\n(?=\n*+[ \t]))*+)", re.MULTILINE
)
_ASSIGNMENT = re.compile(r"^(\w++) *+[:?]?= *+(.*)", re.MULTILINE)
_VARIABLE = re.compile(r"\$[({](\w+)[)}]")


class Task(Value):
    name: str
    folder: Path
    #: None if its definition was not found.
    commands: str | None = None
    #: It is part of a build, whatever it is called.
    builds: bool = False


def tasks_of(runner: str, arguments: Words, folder: Path) -> list[Task]:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    folder = folder / _value_of(own, _FOLDER_OPTIONS)
    given = operands(own, (*_FOLDER_OPTIONS, *_WORKSPACE_OPTIONS, *_OTHER_OPTIONS))
    wanted = [name for name in given if name != "run"]
    if runner in _RECIPE_FILES:
        files = [_value_of(own, ("-f", "--file")), *_RECIPE_FILES[runner]]
        text = next(filter(None, (read_source(folder / name) for name in files)), "")
        return [Task(name, folder, _recipe(runner, text, name), builds=name in ("", "all")) for name in wanted or [""]]
    if runner in _SCRIPT_RUNNERS:
        scripts = package_scripts(folder)
        found = [name for one in wanted for name in fnmatch.filter(scripts, one) or [one]]
        return [Task(name, folder, scripts.get(name)) for name in found]
    return [Task(name, folder, builds=runner in _BUILD_TOOLS) for name in wanted]


def script_of(manager: str, arguments: Words, folder: Path) -> tuple[Task, Words]:
    """What a package manager is asked for, which may be no script but a subcommand or a program; and its arguments."""
    selectors = (*_WORKSPACE_OPTIONS, "-w") if manager == "npm" else _WORKSPACE_OPTIONS
    with_value = (*_FOLDER_OPTIONS, *selectors, *_OTHER_OPTIONS)
    rest = from_first_operand(arguments, with_value)
    while rest and rest[0] in ("run", "run-script", "workspace", "workspaces", "foreach"):
        rest = from_first_operand(rest[2 if rest[0] == "workspace" else 1 :], with_value)
    name = "test" if rest[:1] == ("t",) else next(iter(rest), "install")
    extra = tuple(word for word in rest[1:] if word != "--")
    folder = folder / _value_of(arguments, _FOLDER_OPTIONS) / _value_of(arguments, selectors)
    scripts = package_scripts(folder)
    if name not in scripts or (manager, *arguments[:1]) == ("bun", "test"):
        return Task(name, folder), extra
    steps = [scripts.get(f"pre{name}", ""), f"{scripts[name]} {shlex.join(extra)}", scripts.get(f"post{name}", "")]
    return Task(name, folder, "\n".join(steps)), extra


def ruff_fixes(folder: Path) -> bool:
    """Whether its settings make a plain ``ruff check`` rewrite files."""
    texts = (read_source(folder / name) or "" for name in ("ruff.toml", ".ruff.toml", "pyproject.toml"))
    return any(re.search(r"^fix *= *true", text, re.MULTILINE) for text in texts)


def _value_of(arguments: Words, options: Words) -> str:
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        option, _, value = word.partition("=")
        if option in options:
            return value or following
    return ""


def _recipe(runner: str, text: str, target: str) -> str | None:
    """Its lines, after a call for those of its prerequisites that have rules. With no target, the first rule's."""
    variables = {"MAKE": "make", "RM": "rm", **dict(_ASSIGNMENT.findall(text))}
    rules = {name: (needs, lines) for heads, needs, lines in _RULE.findall(text) for name in heads.split()}
    target = target or next((name for name in rules if not name.startswith(".")), "")
    if target not in rules:
        return None
    needs, lines = rules[target]
    for _ in range(2):  # a variable's value often holds another
        lines = _VARIABLE.sub(lambda found: variables.get(found[1], f"${found[1]}"), lines)
    calls = [f"{runner} {name}" for name in needs.split() if name in rules]
    return "\n".join([*calls, *(line.lstrip(" \t@-+") for line in lines.split("\n"))])
