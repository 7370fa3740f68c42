"""The tools in a project's node_modules, and how Node is called to run them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from vagus.bus.topics.sentences import Sentence, say, words_of_error
from vagus.plugins.check.project_checks.checks import Check, Place
from vagus.plugins.check.project_checks.processes import Call, CannotRun
from vagus.plugins.toolkit.source.files import read_bytes

T = TypeVar("T")

#: The scripts of vagus's that Node runs.
SCRIPTS = Path(__file__).parent / "script"
#: Options for Node, for a tool that may load Vite. It needs the variable VAGUS_CACHE.
TIDY = ("--require", SCRIPTS / "tidy.cjs")
#: Each package manager writes one of these when it installs. The first is node_modules itself.
_INSTALL_RECORDS = ("", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "../bun.lock")
#: These loaders would write into node_modules/.cache.
_NO_CACHES = {"JITI_FS_CACHE": "false", "BABEL_DISABLE_CACHE": "1"}


class _Manifest(msgspec.Struct):
    version: str = ""
    bin: str | dict[str, str] = {}


def package_folder(start: Path, package: str) -> Path | None:
    """Where Node would find a package, with links resolved."""
    candidates = (folder / "node_modules" / package for folder in (start, *start.parents))
    return next((one.resolve() for one in candidates if os.path.isfile(one / "package.json")), None)


def obstacle_to(start: Path, package: str) -> str | Sentence:
    if package_folder(start, package):
        return ""
    if any(os.path.isfile(folder / ".pnp.cjs") for folder in (start, *start.parents)):
        return say("tool.pnp", "{0} is installed by Yarn's Plug'n'Play, which vagus cannot run", package)
    return say("tool.not_in_node_modules", "{0} is not installed in node_modules", package)


def required_folder(check: Check, place: Place, package: str) -> Path:
    if folder := package_folder(place.project / check.folder, package):
        return folder
    raise CannotRun(say("tool.needs_package", "needs {0}, which is not installed in node_modules", package))


def program_of(check: Check, place: Place, package: str) -> str:
    """The script behind the check's program. The link in .bin would need a shell on Windows."""
    folder = required_folder(check, place, package)
    programs = _manifest_in(folder).bin
    script = programs if isinstance(programs, str) else programs.get(check.words[1])
    if script is None:
        raise CannotRun(say("tool.not_in_package", "is not among the programs of the installed {0}", package))
    return str(folder / script)


def major_version(check: Check, place: Place, package: str) -> int:
    major = _manifest_in(required_folder(check, place, package)).version.partition(".")[0]
    return int(major) if major.isdecimal() else 0


def _manifest_in(folder: Path) -> _Manifest:
    return decoded(read_bytes(folder / "package.json") or b"", _Manifest)


def node_call(check: Check, place: Place, arguments: Sequence[object], **variables: str) -> Call:
    """In the check's folder, with what a package manager gives to a script."""
    start = place.root / check.folder
    modules = [folder / "node_modules" for folder in (start, *start.parents)]
    programs = [str(folder / ".bin") for folder in modules if os.path.isdir(folder / ".bin")]
    given = _NO_CACHES | {"PATH": os.pathsep.join([*programs, os.environ.get("PATH", os.defpath)])}
    if hoisted := [str(one / ".pnpm/node_modules") for one in modules if os.path.isdir(one / ".pnpm/node_modules")]:
        given["NODE_PATH"] = hoisted[0]
    return Call(("node", *map(str, arguments)), start, given | check.variables | variables)


def installed_at(check: Check, place: Place) -> str:
    """A text that changes when packages are installed."""
    start = place.project / check.folder
    records = (folder / "node_modules" / name for folder in (start, *start.parents) for name in _INSTALL_RECORDS)
    return " ".join(str(os.stat(record).st_mtime_ns) for record in records if os.path.exists(record))


def decoded(data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.MsgspecError, UnicodeError) as error:
        raise CannotRun(
            say("tool.unreadable_answer", "gave an answer that could not be read: {0}", words_of_error(error))
        ) from None
