"""What a command line says about its own output: what it ran and where, and whether output or status was hidden."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from vagus import Value
from vagus.plugins.toolkit.formats.launchers import (
    PACKAGE_MANAGERS,
    Words,
    package_scripts,
    program_name,
    without_launchers,
)
from vagus.plugins.toolkit.formats.shell import Step, steps_of

#: Programs that show text or handle files. Whatever they print, none of the project's code failed just now.
_SHOWING = re.compile(
    r"[ef]?grep|rg|ag|cat|bat|head|tail|less|more|sed|awk|cut|sort|uniq|wc|tr|nl|tee|jq|yq|xxd|diff|ls|tree|find|fd"
    r"|echo|printf|type|get-content|select-string|curl|wget|git|gh|glab|logs|journalctl|sleep|true|pwd|which"
    r"|cd|pushd|popd|set|export|source|\.|rm|mv|cp|mkdir|touch|chmod|for"
)
#: git runs the project's checks in its hooks.
_HOOKED = ("commit", "push")
_CHECK_WORD = re.compile(r"test|spec|lint|check|build|compile|type|verify|valid|format|^(?:make|just|tox|nox|mix|ci)$")
#: Scripts call each other; a few levels are all that anyone writes.
_SCRIPT_DEPTH = 4
#: A package manager echoes the script that it runs.
ECHO = ("$ ", "> ")
_MOST_ECHOES = 20
_LINE_LIMIT = re.compile(r"(?:head|tail)(?: -(?:n ?)?(\d{1,9}))?")


class Invocation(Value):
    """One program that ran, without its launcher, and its folder."""

    words: Words
    folder: Path

    @property
    def name(self) -> str:
        """The same for every way of running the same thing, such as with and without ``| tail``."""
        return f"{self.folder}: {' '.join(self.words)}"

    @property
    def is_check(self) -> bool:
        """Whether its words speak of testing, checking or building, or it runs git's hooks."""
        named = (word for word in self.words[:4] if not word.startswith("-"))
        return self.words[0] == "git" or any(map(_CHECK_WORD.search, named))


class Command(Value):
    #: The programs that can fail, as they were typed, each with itself and the scripts that it calls.
    typed: dict[Invocation, tuple[Invocation, ...]]
    #: Where the last of them ran.
    folder: Path
    #: Exit status 0 means that all of them succeeded: no pipe, ``;`` or ``||`` hides a failure.
    has_status: bool
    #: The output is whole if it has fewer lines than this. 0 if a filter such as grep chose among them.
    line_limit: float
    #: Nothing but tail shortened the output, so its last lines are there.
    keeps_end: bool
    #: The files to which their output went, by ``>`` or by tee.
    outputs: tuple[Path, ...]

    @property
    def name(self) -> str:
        return " && ".join(one.name for one in self.typed)

    @property
    def invocations(self) -> list[Invocation]:
        """All that it ran. Empty if it only showed things."""
        return [one for called in self.typed.values() for one in called]


def read_command(line: str, folder: Path) -> Command:
    steps = steps_of(line)
    typed = list(_invocations(steps, folder))
    running = [index for index, step in enumerate(steps) if any(map(_run_by, step.programs))]
    from_first = steps[running[0] :] if running else []
    is_chained = all(step.joiner == "&&" for step in from_first[:-1]) and not line.rstrip().endswith("&")
    is_piped = any(not _run_by(steps[index].programs[-1]) for index in running)
    last_folder = typed[-1].folder if typed else folder
    return Command(
        typed={one: tuple(_with_scripts(one, _SCRIPT_DEPTH)) for one in typed},
        folder=last_folder,
        has_status=is_chained and (not is_piped or "pipefail" in line),
        line_limit=min((_line_limit(steps[index]) for index in running), default=0),
        keeps_end=all(_line_limit(steps[index], but="tail") == math.inf for index in running),
        outputs=tuple(last_folder / name for index in running for name in _outputs(steps[index])),
    )


def echoed_in(lines: Sequence[str], folder: Path) -> list[Invocation]:
    """The programs that a package manager says it runs, also inside a hook or a wrapper."""
    scripts = [line[2:] for line in lines if line.startswith(ECHO)][:_MOST_ECHOES]
    return [one for script in scripts for one in _invocations(steps_of(script), folder)]


def _invocations(steps: Sequence[Step], folder: Path) -> Iterator[Invocation]:
    for step in steps:
        for words in step.programs:
            if words[0] in ("cd", "pushd") and len(words) == 2:
                folder = Path(os.path.normpath(folder / os.path.expanduser(words[1])))
            elif program := _run_by(words):
                yield Invocation(program, folder)


def _run_by(words: Words) -> Words:
    """The program that these words run, with its arguments. Empty for one that only shows things."""
    program, *arguments = without_launchers(words)
    words = (program_name(program), *arguments)
    if "git" in words[:2] and (hooked := next((word for word in words[:5] if word in _HOOKED), None)):
        skips_hooks = "--no-verify" in words or (hooked == "commit" and "-n" in words)
        return ("git", hooked, "--no-verify") if skips_hooks else ("git", hooked)
    # The second word counts too, for `docker logs` and for any wrapper that is not known here.
    is_showing = _SHOWING.fullmatch(words[0]) or any(_SHOWING.fullmatch(word) for word in words[1:2] if word != ".")
    return () if is_showing or "logs" in words[:3] else words


def _with_scripts(invocation: Invocation, depth: int) -> Iterator[Invocation]:
    yield invocation
    manager, *rest = invocation.words
    if manager not in PACKAGE_MANAGERS or not depth or invocation.words[:2] == ("bun", "test"):
        return
    name, *extra = [word for word in rest if word not in ("run", "run-script", "--", "-s", "--silent")] or [""]
    script = package_scripts(invocation.folder).get(name)
    if script is None and manager != "npm":  # the others also run an installed program by its name
        yield Invocation((name, *extra), invocation.folder)
    called = list(_invocations(steps_of(script or ""), invocation.folder))
    for one in called:
        words = (*one.words, *extra) if one is called[-1] else one.words
        yield from _with_scripts(Invocation(words, one.folder), depth - 1)


def _outputs(step: Step) -> list[str]:
    return [*step.outputs, *(name for words in step.programs if words[0] == "tee" for name in words[1:])]


def _line_limit(step: Step, but: str = "") -> float:
    limit = 0 if step.outputs else math.inf
    for words in step.programs[1:]:
        if words[0] in ("tee", "cat", but):
            continue
        if found := _LINE_LIMIT.fullmatch(" ".join(words)):
            limit = min(limit, int(found[1] or 10))
        elif not _run_by(words):
            limit = 0
    return limit


def file_meant(printed: str, folder: Path) -> str:
    """Go names a file by its package, and cargo from its workspace: either may begin above the command's folder."""
    names = printed.removeprefix("file://").split("/")
    tails = ("/".join(names[start:]) for start in range(len(names) if names[0] else 1))
    return next((tail for tail in tails if os.path.isfile(folder / tail)), printed)
