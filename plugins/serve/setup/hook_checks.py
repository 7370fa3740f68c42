"""Whether the hooks in a settings file can run, and whether they are those that this version writes."""

import re
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from vagus import Refused
from vagus.agents import Setting
from vagus.plugins.serve.setup.merging import with_setting
from vagus.plugins.toolkit.source.files import read_bytes

_MAX_SCRIPT_BYTES = 64 * 1024
#: pip and uv name the interpreter in a second line if its path is long or has a space.
_INTERPRETER = re.compile(rb"""#!(?:/bin/sh\n'''exec' ["']?(/.+?)["']? "\$0"|(/\S+))""")


def program_in(command: str) -> str:
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return next((word for word in reversed(words) if re.search(r"(?i)vagus-hook(\.exe)?$", word)), command)


def missing_interpreter(program: str) -> str | None:
    """The Python that a script names, if it is gone. The script is read, not run."""
    found = _INTERPRETER.match(read_bytes(Path(program), _MAX_SCRIPT_BYTES) or b"")
    if found is None:
        return None
    interpreter = (found[1] or found[2]).decode(errors="surrogateescape")
    return None if shutil.which(interpreter) else interpreter


def is_up_to_date(text: str, wanted: Iterable[Setting]) -> bool:
    """Whether, for one of these settings, init would change nothing but the program's folder."""
    try:
        return any(_without_folders(with_setting(one, text, "\n")) == _without_folders(text) for one in wanted)
    except Refused:
        return False


def _without_folders(text: str) -> list[str]:
    return re.sub(r'"[^"\n]*vagus-hook\S*', "", text).split()
