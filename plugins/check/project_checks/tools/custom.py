"""A check whose command the settings give, such as a build. It may write anywhere, so it is run in a copy."""

import json
import os
import posixpath
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath

import trio
from msgspec.structs import replace

from vagus.bus.topics.sentences import say
from vagus.bus.topics.trust import Command
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, Processes
from vagus.plugins.check.project_checks.tools.custom_output import result_of
from vagus.plugins.check.project_checks.tools.python.calls import python_call
from vagus.plugins.check.project_checks.tools.python.environments import environment_of
from vagus.plugins.check.project_checks.tools.running import read_live_code, scratch_folder
from vagus.plugins.check.shared.copying.entries import Link
from vagus.plugins.check.shared.copying.mirror import make_link
from vagus.plugins.check.shared.packages import Packages, upward

_WORD = r"""(?:'[^']*'|"[^"$`]*"|[^\s'"$`;&|<>()*?~])"""
_CD = re.compile(rf"\s*cd\s+({_WORD}+)\s*&&\s*")
_ASSIGNMENT = re.compile(rf"([A-Za-z_]\w*)=({_WORD}*)\s+")
_PLAIN_WORDS = re.compile(rf"(?:{_WORD}|[ \t])+")


class Custom(Tool):
    name = "custom"
    means = "build"
    unit = "whole"
    seconds = 30.0

    def find(self, packages: Packages) -> Iterable[Check]:
        return ()

    def is_affected_by(self, check: Check, path: str) -> bool:
        """Nothing says what it reads."""
        return True

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        with scratch_folder(place) as scratch:
            finished = await processes.run(await trio.to_thread.run_sync(_call_for, check, place, scratch))
            await trio.to_thread.run_sync(_refuse_live_code, scratch)
        return {WHOLE: await trio.to_thread.run_sync(result_of, finished, _script_of(check), check.folder, place.root)}

    def command_for(self, check: Check, target: str) -> str:
        return _split_folder(check.typed)[1]

    def to_trust(self, check: Check) -> Command:
        return Command("check", check.typed)


def check_for(name: str, text: str) -> Check:
    folder, script = _split_folder(text)
    variables = {}
    rest = script
    while assigned := _ASSIGNMENT.match(rest):
        variables[assigned[1]] = _unquoted(assigned[2])
        rest = rest[assigned.end() :]
    check = Check(Custom.name, folder, ("sh", "-c", script), variant=name, typed=text)
    if not script:
        return replace(check, obstacle=say("tool.empty_command", "its command is empty"))
    if PureWindowsPath(folder).anchor:
        return replace(
            check, folder="", obstacle=say("tool.bad_cd", "its `cd` must give the folder from the project's root")
        )
    if not _PLAIN_WORDS.fullmatch(rest):
        return check
    try:
        return replace(check, words=tuple(shlex.split(rest)), variables=variables)
    except ValueError:  # a backslash at its end, or before a quotation mark
        return check


def _split_folder(text: str) -> tuple[str, str]:
    """The folder of a leading ``cd``, and the rest."""
    if entered := _CD.match(text):
        folder = posixpath.normpath(_unquoted(entered[1]).replace("\\ ", " ").replace("\\", "/"))
        if not folder.startswith(".."):
            return "" if folder == "." else folder, text[entered.end() :].strip()
    return "", text.strip()


def _unquoted(word: str) -> str:
    return re.sub(r"""'([^']*)'|"([^"]*)\"""", r"\1\2", word)


def _script_of(check: Check) -> str:
    """What the shell runs. cmd.exe knows no assignment before a command, so those that are in `variables` go."""
    script = _split_folder(check.typed)[1]
    while check.variables and (assigned := _ASSIGNMENT.match(script)):
        script = script[assigned.end() :]
    return script


def _call_for(check: Check, place: Place, scratch: Path) -> Call:
    script = _script_of(check)
    # As an argument, its quotation marks would get backslashes, which cmd.exe does not read.
    words = ("cmd", "/d", "/c", "%VAGUS_CHECK_SCRIPT%") if sys.platform == "win32" else ("/bin/sh", "-c", script)
    call = python_call(replace(check, words=words), place, scratch, {})
    programs = [str(place.root / folder / "node_modules" / ".bin") for folder in upward(check.folder)]
    path = call.variables.get("PATH") or os.pathsep.join(os.get_exec_path())
    variables = {"PATH": os.pathsep.join([*programs, path]), "VAGUS_CHECK_SCRIPT": script}
    if script.startswith("cargo "):  # the copy's own target folder would not last
        variables["CARGO_TARGET_DIR"] = str(place.cache / "target")
    if environment := environment_of(place.project, check.folder):
        variables["UV_PROJECT_ENVIRONMENT"] = str(environment.path)
        # Not always: a Makefile that finds it older than the copied files would install the copy into it.
        is_named = re.search(rf"(?<![\w.]){re.escape(environment.path.name)}[/\\]", script)
        if is_named and environment.prefix and not os.path.lexists(place.root / environment.name):
            make_link(str(place.root / environment.name), Link(str(environment.path)))
    return Call(call.words, call.folder, call.variables | variables)


def _refuse_live_code(scratch: Path) -> None:
    """`python/preload/vagus_run.py` describes the records."""
    for file in scratch.glob("*.records"):
        for record in map(json.loads, file.read_bytes().split(b"\n")[:-1]):
            if record["kind"] == "live":
                raise read_live_code(record["file"])
