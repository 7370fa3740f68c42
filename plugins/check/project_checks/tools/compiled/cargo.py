"""Rust's workspaces, how cargo is called in one, and `cargo check`."""

import contextlib
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
import trio

from vagus import Value
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, CannotRun, Finished, Processes
from vagus.plugins.check.project_checks.tools.running import read_live_code, run_for_output
from vagus.plugins.check.project_checks.tools.tree_paths import (
    from_root,
    is_inside,
    is_read_by,
    is_sample,
    joined,
    rooted,
)
from vagus.plugins.check.shared.output.readers import rust
from vagus.plugins.check.shared.packages import Packages, upward
from vagus.plugins.toolkit.source.files import read_source

_WORKSPACE = re.compile(r"(?m)^\s*\[workspace[\].]")
_DEFAULT_MEMBERS = re.compile(r"(?m)^\s*default-members\b")
_HAS_OUTSIDERS = re.compile(r"(?m)^\s*\[(?:patch|replace)\b|^\s*\[workspace\][^\0]*?^\s*exclude\b")
_PATH = re.compile(r"""\bpath\s*=\s*["'](\.\.[^"']*)""")
_SETTINGS = re.compile(r"(?:^|/)(?:Cargo\.(?:toml|lock)|rust-toolchain(?:\.toml)?|\.cargo/config(?:\.toml)?)$")
_VARIABLES = {"RUSTUP_AUTO_INSTALL": "0", "CARGO_TERM_COLOR": "never", "CARGO_TERM_QUIET": "false"}
_VARIABLES |= {"CARGO_TERM_VERBOSE": "false"}
NOT_COMPILED = say("tool.not_compiled", "what does not compile hides the rest")


class _Target(msgspec.Struct):
    src_path: str


class Artifact(msgspec.Struct):
    manifest_path: str
    target: _Target
    filenames: list[str]
    executable: str | None = None


class Built(Value):
    #: What cargo printed for people.
    finished: Finished
    artifacts: list[Artifact]
    errors: tuple[Problem, ...]


class CargoCheck(Tool):
    name = "cargo check"
    means = "types"
    unit = "whole"
    seconds = 4.0

    def find(self, packages: Packages) -> Iterable[Check]:
        return (check_of(self.name, folder, packages) for folder in workspaces_in(packages))

    def is_affected_by(self, check: Check, path: str) -> bool:
        return is_source_of(check, path)

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        built = await run_cargo(check, place, processes)
        if built.errors:
            return {WHOLE: Result(built.errors, cut_short=NOT_COMPILED)}
        if built.finished.status:
            raise built.finished.crash()
        read = await trio.to_thread.run_sync(_sources_of, built.artifacts, check, place)
        return {WHOLE: Result(read=tuple(path for path in order.changed if path in read))}


def _sources_of(artifacts: Sequence[Artifact], check: Check, place: Place) -> set[str]:
    """rustc lists what it read beside what it made, as a Makefile's rules."""
    own = [one for one in artifacts if not os.path.isabs(from_root(one.manifest_path, "", place))]
    made = [Path(name) for one in own for name in one.filenames]
    texts = (read_source(one.with_name(f"{one.stem.removeprefix('lib')}.d")) or "" for one in made)
    named = [line[:-1].replace("\\ ", " ") for text in texts for line in text.split("\n") if line.endswith(":")]
    return {from_root(path, check.folder, place) for path in [*named, *(one.target.src_path for one in own)]}


def workspaces_in(packages: Packages) -> list[str]:
    """A crate that is under no workspace is one."""
    folders = [posixpath.dirname(path) for path in packages.files if posixpath.basename(path) == "Cargo.toml"]
    declared = {one for one in folders if _WORKSPACE.search(_manifest_in(packages.root / one))}
    tops = [one for one in folders if one in declared or declared.isdisjoint(upward(one))]
    return [one for one in tops if not is_sample(one) and posixpath.basename(one) != "fuzz"]


def check_of(tool: str, folder: str, packages: Packages, *arguments: str) -> Check:
    members = () if _DEFAULT_MEMBERS.search(_manifest_in(packages.root / folder)) else ("--workspace",)
    crates = [posixpath.dirname(one) for one in packages.files if one.endswith("Cargo.toml") and is_inside(one, folder)]
    named = {joined(one, path) for one in crates for path in _PATH.findall(_manifest_in(packages.root / one))}
    others = tuple(sorted(one for one in named if not is_inside(one, folder) and not one.startswith("..")))
    obstacle: Wording = ""
    if not shutil.which("cargo"):
        obstacle = say("tool.no_cargo", "cargo is not on the PATH")
    elif not (packages.root / folder / "Cargo.lock").is_file():
        obstacle = say("tool.no_lock", "there is no Cargo.lock, and cargo would write one")
    words = (*tool.split(), *members, "--locked", "--offline", *arguments)
    return Check(tool, folder, words, depends_on=others, obstacle=obstacle)


def is_source_of(check: Check, path: str) -> bool:
    return is_read_by(check, path) and (path.endswith(".rs") or _SETTINGS.search(path) is not None)


async def run_cargo(
    check: Check, place: Place, processes: Processes, arguments: Sequence[str] = (), **variables: str
) -> Built:
    variables |= check.variables | _VARIABLES | await trio.to_thread.run_sync(_where_to_build, check, place)
    words = (*check.words, "--message-format=json-render-diagnostics", *arguments)
    finished = await run_for_output(Call(words, place.root / check.folder, variables), processes)
    return await trio.to_thread.run_sync(_read, finished, check, place)


def _where_to_build(check: Check, place: Place) -> dict[str, str]:
    """A copy shares the project's dependencies, which take minutes to build.

    Cargo would also take the two trees' own crates for the same, and tell them apart only by time. But it keeps a
    member's files apart for each wrapper of the compiler, so the copy gets one that does nothing.
    """
    manifest = _manifest_in(place.root / check.folder)
    if not manifest:
        raise CannotRun(
            say("tool.nothing_there", "has nothing to examine: there is no {0}", joined(check.folder, "Cargo.toml"))
        )
    cache, variables = place.cache, {}
    if place.project_cache and os.path.exists("/usr/bin/env") and not _HAS_OUTSIDERS.search(manifest):
        cache, variables = place.project_cache, {"RUSTC_WORKSPACE_WRAPPER": "/usr/bin/env"}
    return variables | dict.fromkeys(("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"), str(cache / "target"))


def _read(finished: Finished, check: Check, place: Place) -> Built:
    artifacts, said = [], []
    for line in finished.lines:
        if not line.startswith('{"reason":"'):
            said.append(line)
        elif line.startswith('{"reason":"compiler-artifact"'):
            with contextlib.suppress(msgspec.DecodeError):
                artifacts.append(msgspec.json.decode(line, type=Artifact))
    crates = {Path(one.manifest_path).parent for one in artifacts}
    for path in place.differences:
        if any(place.project.resolve() / above in crates for above in upward(path)):
            raise read_live_code(path)
    has_failed_to_build = any(line.startswith("error: could not compile") for line in said)
    found = (rooted(one, check.folder, place) for one in rust.errors_in(said, of_clippy=False) if has_failed_to_build)
    errors = tuple(dict.fromkeys(one for one in found if not os.path.isabs(one.file)))
    return Built(Finished(finished.status, said), artifacts, errors)


def _manifest_in(folder: Path) -> str:
    return read_source(folder / "Cargo.toml") or ""
