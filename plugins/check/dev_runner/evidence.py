"""What one process shows of whose it is."""

import contextlib
import os
import re
import shlex
import shutil
import stat
import sys
from pathlib import Path

import psutil

from vagus import Value

#: By these, a user tells launch-editor, create-react-app, Python's webbrowser and the like what to open.
CHOICES = ("LAUNCH_EDITOR", "REACT_EDITOR", "VISUAL", "EDITOR", "BROWSER")
#: Before a script's name, its process has the interpreter and at most one option.
_WORDS_BEFORE_SCRIPT = 2
_FILE_AND_LINE = re.compile(r"(.+?):\d+(?::\d+)?")
_URL = re.compile(r"(?:https?|file)://\S+")


class Evidence(Value):
    """What could not be read is empty."""

    parent: int
    #: Both are 0 on Windows, which has neither.
    group: int
    session: int
    program: str
    command: tuple[str, ...]
    folder: str
    ports: frozenset[int]
    #: It is the editor or the browser that its environment names.
    is_chosen: bool
    #: Its output goes to a pipe or a terminal. None where the system does not say.
    is_heard: bool | None

    @property
    def operands(self) -> list[str]:
        return [word for word in self.command[1:] if not word.startswith("-")]

    def opens_a_line(self) -> bool:
        """Whether it was given FILE:LINE, as an editor is after a click on an error."""
        places = filter(None, map(_FILE_AND_LINE.fullmatch, self.operands))
        return any(os.path.isfile(os.path.join(self.folder, place[1])) for place in places)

    def opens_a_url(self) -> bool:
        """Whether it was given a URL, and besides that at most its own script."""
        operands = self.operands
        if len(operands) == 2 and os.path.isabs(operands[0]):
            operands = operands[1:]
        return len(operands) == 1 and _URL.fullmatch(operands[0]) is not None


def examine(process: psutil.Process) -> Evidence | None:
    """None if it has ended."""
    try:
        seen = process.as_dict(["ppid", "exe", "cmdline", "cwd", "environ", "net_connections", "status"])
        group = session = 0
        if sys.platform != "win32":
            group, session = os.getpgid(process.pid), os.getsid(process.pid)
    except (psutil.Error, OSError):
        return None
    if seen["status"] == psutil.STATUS_ZOMBIE:
        return None
    command, environment = tuple(seen["cmdline"] or ()), seen["environ"] or dict(os.environ)
    return Evidence(
        parent=seen["ppid"],
        group=group,
        session=session,
        program=seen["exe"] or "",
        command=command,
        folder=seen["cwd"] or "",
        ports=frozenset(one.laddr.port for one in seen["net_connections"] or () if one.status == psutil.CONN_LISTEN),
        is_chosen=any(_runs(command, words, environment.get("PATH")) for words in _chosen_commands(environment)),
        is_heard=_is_heard(process.pid),
    )


def _chosen_commands(environment: dict[str, str]) -> list[list[str]]:
    """A setting is a path, which may hold spaces, or a command line. BROWSER may list several, with %s for the URL."""
    commands = []
    for name in CHOICES:
        for setting in filter(str.strip, environment.get(name, "").split(os.pathsep)):
            commands.append([setting])
            with contextlib.suppress(ValueError):
                commands.append([word for word in shlex.split(setting) if "%s" not in word and word != "&"])
    return [words for words in commands if words]


def _runs(command: tuple[str, ...], words: list[str], path: str | None) -> bool:
    """Links are not followed: under BusyBox or snap, the editor and the shell are one file."""
    program, *arguments = words
    found = shutil.which(program, path=path)
    for place, word in enumerate(command[: _WORDS_BEFORE_SCRIPT + 1]):
        if word == found or (word == program and place == 0):
            return set(arguments) <= set(command[place + 1 :])
    return False


def _is_heard(pid: int) -> bool | None:
    if sys.platform != "linux":
        return None
    for link in (Path(f"/proc/{pid}/fd/1"), Path(f"/proc/{pid}/fd/2")):
        with contextlib.suppress(OSError):
            if not (stat.S_ISREG(link.stat().st_mode) or link.samefile(os.devnull)):
                return True
    return False
