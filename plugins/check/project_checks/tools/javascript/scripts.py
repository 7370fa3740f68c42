"""How the scripts in a package.json call a tool: with which options, operands and variables."""

import re
from collections.abc import Collection, Iterator

from vagus import Value
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.formats.launchers import PACKAGE_MANAGERS, Words, program_name
from vagus.plugins.toolkit.formats.shell import steps_of

_BEFORE_VARIABLES = re.compile(r"(^|[;&|(])\s*(?=[A-Za-z_]\w*=)")
_VARIABLE = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_SETTERS = ("env", "cross-env")
#: These start a program, and give it nothing that it needs.
_PLAIN_LAUNCHERS = {"npx", "bunx", "exec", "run", "x", "c8", "nyc", "node", *PACKAGE_MANAGERS}


class Use(Value):
    """One call of a tool. Without a script, it is the call that a project with no script for the tool would make."""

    script: str = ""
    program: str = ""
    arguments: Words = ()
    variables: dict[str, str] = {}
    #: The words before the program, without variables.
    launcher: Words = ()

    @property
    def wrapper(self) -> str:
        """A program that prepares something for the tool, such as ``dotenv``."""
        if not self.launcher or self.launcher[0] in ("c8", "nyc", "node"):
            return ""
        names = (program_name(word) for word in self.launcher if not word.startswith("-"))
        return next((name for name in names if name not in _PLAIN_LAUNCHERS), "")


class Options(Value):
    """The options of a tool's that are kept, as patterns. Any other might watch, fix or write, and is dropped."""

    flags: str = ""
    with_value: str = ""
    #: These take every word up to the next option.
    with_values: str = ""
    #: Of those that are dropped, the ones whose value must not be taken for an operand.
    dropped_with_value: str = ""

    def split(self, arguments: Words) -> tuple[Words, Words]:
        """The options that are kept, and the operands."""
        kept: list[str] = []
        operands: list[str] = []
        words, takes_more = iter(arguments), False
        for word in words:
            name, equals, _ = word.partition("=")
            if not word.startswith("-"):
                (kept if takes_more else operands).append(word)
                continue
            takes_more = bool(re.fullmatch(self.with_values, name))
            if takes_more or re.fullmatch(self.with_value, name):
                kept += [word] if equals else [word, next(words, "")]
            elif re.fullmatch(self.flags, name):
                kept.append(word)
            elif re.fullmatch(self.dropped_with_value, word):
                next(words, "")
        return tuple(kept), tuple(operands)


def values_of(options: Words, *names: str) -> list[str]:
    """What is given for an option, as ``--name value`` or ``--name=value``."""
    found = []
    for word, following in zip(options, (*options[1:], ""), strict=False):
        name, equals, value = word.partition("=")
        if name in names:
            found.append(value if equals else following)
    return found


def uses_in(packages: Packages, folder: str, programs: Collection[str], preferred: str) -> list[Use]:
    """First those of the scripts whose names match a pattern, and of those the shortest name."""
    scripts = packages.at(folder).scripts
    names = sorted(scripts, key=lambda name: (not re.search(preferred, name), len(name)))
    uses = [use for name in names for use in _uses(name, scripts[name], programs)]
    # `npm run jest` runs the script of that name, which is among these itself.
    return [use for use in uses if use.script == use.program or use.program not in scripts or _is_direct(use)]


def _is_direct(use: Use) -> bool:
    return not use.launcher or not {"npx", "bunx", "exec", "node", "c8", "nyc", "dotenv"}.isdisjoint(use.launcher)


def _uses(script: str, text: str, programs: Collection[str]) -> Iterator[Use]:
    exported: dict[str, str] = {}
    # `steps_of` leaves out the variables that stand before a program, but not those that follow one.
    for step in steps_of(_BEFORE_VARIABLES.sub(r"\1 env ", text)):
        words = step.programs[0] if step.programs else ("",)
        names = [re.sub(r"\.[cm]?js$", "", program_name(word)) for word in words]
        at = next((index for index, name in enumerate(names) if name in programs), None)
        if names[0] == "cd":
            return
        if names[0] in ("export", "set"):
            exported |= _variables(words)
        elif at is not None and names[0] != "echo":
            launcher = tuple(word for word in words[:at] if not _VARIABLE.match(word) and word not in _SETTERS)
            yield Use(script, names[at], words[at + 1 :], exported | _variables(words[:at]), launcher)


def _variables(words: Words) -> dict[str, str]:
    """``A="$A b"`` only adds to what the shell has, and is read as ``b``."""
    found = filter(None, map(_VARIABLE.match, words))
    return {one[1]: re.sub(rf"\${one[1]}\b|\$\{{{one[1]}(?::-)?\}}", "", one[2]).strip() for one in found}
