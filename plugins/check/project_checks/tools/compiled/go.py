"""Go's modules, how `go` is called in one, and `go vet`."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import trio

from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, CannotRun, Processes
from vagus.plugins.check.project_checks.tools.running import run_for_output
from vagus.plugins.check.project_checks.tools.tree_paths import (
    from_root,
    is_inside,
    is_read_by,
    is_sample,
    joined,
    rooted,
)
from vagus.plugins.check.shared.output.readers import go, reading
from vagus.plugins.check.shared.packages import Packages, upward
from vagus.plugins.toolkit.source.files import read_source

#: Without a proxy no toolchain is fetched either, though one that is already there is used.
_OFFLINE = {"GOPROXY": "off", "GONOPROXY": "none"}
_NOT_INSTALLED = re.compile(r"GOPROXY=off|toolchain not available|inconsistent vendoring")
_SETTINGS = ("go.mod", "go.sum", "go.work")
_SOURCES = (".go", ".s", ".c", ".h")
#: The folders that ``./...`` leaves out.
_LEFT_OUT = re.compile(r"(?:^|/)(?:[._][^/]*|testdata|vendor)/")
_LOCAL_PATH = re.compile(r"""(?m)(?:=>|^\s*use|^)\s+"?(\.[^\s"]*)""")
_TEST = re.compile(r"(?m)^func (?!TestMain\b)((?:Test|Example|Fuzz)(?![a-z])\w*) *\(")
_FILES = "{{$d := .Dir}}" + "".join(
    f"{{{{range .{kind}}}}}{{{{$d}}}}/{{{{.}}}}\n{{{{end}}}}"
    for kind in ("GoFiles", "CgoFiles", "TestGoFiles", "XTestGoFiles")
)


class GoVet(Tool):
    name = "go vet"
    means = "types"
    unit = "whole"
    seconds = 1.5

    def find(self, packages: Packages) -> Iterable[Check]:
        return (check_of(self.name, folder, packages, "./...") for folder in modules_in(packages))

    def is_affected_by(self, check: Check, path: str) -> bool:
        return is_setting_of(check, path) or (path.endswith(_SOURCES) and is_read_by(check, path))

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        call = await trio.to_thread.run_sync(call_of, check, place)
        *words, everything = call.words
        # With -json, it fails only for what does not compile.
        finished = await run_for_output(Call((*words, "-json", everything), call.folder, call.variables), processes)
        errors = compile_errors(finished.lines, check, place) if finished.status else []
        if finished.status and not errors:
            raise finished.crash()
        findings = [rooted(one, check.folder, place) for one in _findings_in(finished.lines)]
        problems = tuple(dict.fromkeys([*errors, *findings]))
        if errors:
            return {WHOLE: Result(problems, cut_short=say("tool.not_compiled", "what does not compile hides the rest"))}
        listing = ("go", "list", *words[2:], "-e", "-f", _FILES, everything)
        listed = await run_for_output(Call(listing, call.folder, call.variables), processes)
        files = {from_root(line, check.folder, place) for line in listed.lines if line.endswith(".go")}
        return {WHOLE: Result(problems, read=tuple(path for path in order.changed if path in files))}


def _findings_in(lines: Sequence[str]) -> Iterator[Problem]:
    """Each package has an object, with a list for each analyzer."""
    for text in re.findall(r"(?ms)^\{$.*?^\}$", "\n".join(lines)):
        try:
            lists = [found for package in json.loads(text).values() for found in package.values()]
        except ValueError:
            raise CannotRun(say("tool.unreadable_report", "gave a report that could not be read")) from None
        said = [f"{one['posn']}: {one['message']}" for found in lists if isinstance(found, list) for one in found]
        yield from reading.diagnostics(go.DIAGNOSTIC, said)


def compile_errors(lines: Sequence[str], check: Check, place: Place) -> list[Problem]:
    """Those in the project's files. Raises `CannotRun` if a module or a toolchain is missing."""
    if lack := next(filter(_NOT_INSTALLED.search, lines), None):
        raise CannotRun(
            say("tool.lacks_modules", "lacks what `go mod download` or `go mod vendor` installs: {0}", lack.strip())
        )
    found = (rooted(one, check.folder, place) for one in reading.diagnostics(go.DIAGNOSTIC, lines))
    return list(dict.fromkeys(one for one in found if not os.path.isabs(one.file)))


def modules_in(packages: Packages) -> list[str]:
    folders = (posixpath.dirname(path) for path in packages.files if posixpath.basename(path) == "go.mod")
    own = (folder for folder in folders if not is_sample(folder) and not _LEFT_OUT.search(f"{folder}/"))
    return [folder for folder in own if sources_of(folder, packages)]


def sources_of(module: str, packages: Packages) -> list[str]:
    """Without those of the modules inside it."""
    modules = {posixpath.dirname(path) for path in packages.files if posixpath.basename(path) == "go.mod"}
    inner = [one for one in modules if one != module and is_inside(one, module)]
    sources = (path for path in packages.files if path.endswith(".go") and is_inside(path, module))
    own = (path for path in sources if not any(is_inside(path, one) for one in inner))
    return [path for path in own if not _LEFT_OUT.search(path[len(module) :])]


def tests_in(file: Path) -> list[str]:
    return _TEST.findall(read_source(file) or "")


def check_of(tool: str, folder: str, packages: Packages, *arguments: str) -> Check:
    workspace = next((one for one in upward(folder) if (packages.root / one / "go.work").is_file()), None)
    is_vendored = (packages.root / (folder if workspace is None else workspace) / "vendor/modules.txt").is_file()
    # On the command line it overrides the person's -mod=mod, and leaves the rest of their GOFLAGS in force.
    words = (*tool.split(), "-mod=vendor" if is_vendored else "-mod=readonly", *arguments)
    manifests = [(folder, "go.mod"), *([] if workspace is None else [(workspace, "go.work")])]
    named = {
        joined(start, path)
        for start, name in manifests
        for path in _LOCAL_PATH.findall(read_source(packages.root / start / name) or "")
    }
    others = tuple(sorted(one for one in named if not is_inside(one, folder) and not one.startswith("..")))
    return Check(
        tool,
        folder,
        words,
        depends_on=others,
        obstacle="" if shutil.which("go") else say("tool.no_go", "go is not on the PATH"),
    )


def call_of(check: Check, place: Place) -> Call:
    """It blocks."""
    folder = place.root / check.folder
    if not (folder / "go.mod").is_file():
        raise CannotRun(
            say("tool.nothing_there", "has nothing to examine: there is no {0}", joined(check.folder, "go.mod"))
        )
    manifests = (place.root / above / name for above in upward(check.folder) for name in ("go.mod", "go.work"))
    pointers = [os.environ.get("GOWORK", ""), *(read_source(one) or "" for one in manifests)]
    if place.is_copy and any(f"{place.project}{os.sep}" in text for text in pointers):
        raise CannotRun(
            say(
                "tool.module_by_path",
                "would read the project, and not its copy, since a module is named by its full path",
            )
        )
    return Call(check.words, folder, check.variables | _OFFLINE)


def is_setting_of(check: Check, path: str) -> bool:
    folder, name = posixpath.split(path)
    return name in _SETTINGS and folder in (*upward(check.folder), *check.depends_on)
