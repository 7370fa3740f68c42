"""`go test`, on chosen packages."""

import posixpath
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import trio
from msgspec.structs import replace

from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, Processes
from vagus.plugins.check.project_checks.tools.compiled import go, go_coverage
from vagus.plugins.check.project_checks.tools.compiled.go_events import Events
from vagus.plugins.check.project_checks.tools.running import SKIPPED_THERE, run_for_output, scratch_folder
from vagus.plugins.check.project_checks.tools.tree_paths import (
    is_end_to_end,
    is_read_by,
    joined,
    relative,
)
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, kind_of, suffix_of
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.source.files import read_source

_MODULE = re.compile(r"""(?m)^\s*module\s+"?([^\s"]+)""")
_DRIVES_A_BROWSER = re.compile(r'"github\.com/(?:chromedp/|go-rod/|playwright-community/|tebeka/selenium)')


class GoTest(Tool):
    name = "go test"
    means = "test"
    unit = "tests"
    seconds = 3.0
    narrows = True

    def find(self, packages: Packages) -> Iterable[Check]:
        tested = (folder for folder in go.modules_in(packages) if _test_files(folder, packages))
        return (go.check_of(self.name, folder, packages) for folder in tested)

    def is_affected_by(self, check: Check, path: str) -> bool:
        """Tests also read data, and packages embed it."""
        may_be_read = kind_of(path) not in ("inert", "style") and suffix_of(path) not in SCRIPTS | COMPONENTS
        is_read = path.endswith(".go") or "/testdata/" in f"/{path}" or may_be_read
        return go.is_setting_of(check, path) or (is_read and is_read_by(check, path))

    def targets(self, check: Check, packages: Packages) -> Sequence[str]:
        files = _test_files(check.folder, packages)
        in_a_browser = [path for path in files if _DRIVES_A_BROWSER.search(read_source(packages.root / path) or "")]
        folders = set(map(posixpath.dirname, files)) - set(map(posixpath.dirname, in_a_browser))
        return sorted(folder or "." for folder in folders)

    def command_for(self, check: Check, target: str) -> str:
        return shlex.join([*check.words, _argument_for(target, check) if target else "./..."])

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        call = await trio.to_thread.run_sync(go.call_of, check, place)
        module = await trio.to_thread.run_sync(_module_in, call.folder)
        targets = await trio.to_thread.run_sync(_present, order, place)

        async def test(targets: Sequence[str], *options: str) -> Events:
            # `go vet` is a check of its own.
            words = (*call.words, "-json", "-vet=off", *_narrowing(order), *options)
            packages = (_argument_for(target, check) for target in targets)
            finished = await run_for_output(Call((*words, *packages), call.folder, call.variables), processes)
            return await trio.to_thread.run_sync(Events, finished, module, check, place)

        results = dict.fromkeys(order.targets, Result())
        if not targets:
            return results
        is_watched = bool(order.changed) and not (order.only or place.is_earlier)
        with scratch_folder(place) as scratch:
            watcher = go_coverage.Watcher(order.changed, module, check, place, scratch / "profile")
            together = await test(targets, *(await trio.to_thread.run_sync(watcher.options) if is_watched else ()))
            for target in targets:
                # An older Go runs no package if one does not load, and the coverage tool has its own words for errors.
                is_final = together.was_built(target) or (len(targets) == 1 and not is_watched)
                events = together if is_final else await test([target])
                results[target] = await trio.to_thread.run_sync(events.result_of, target)
                if place.is_earlier and events.has_skipped(target, order.only):
                    results[target] = replace(results[target], cut_short=SKIPPED_THERE)
            # The one profile does not tell which test ran a line.
            if is_watched and not any(one.problems or one.cut_short for one in results.values()):
                for target in targets:
                    coverage = await trio.to_thread.run_sync(watcher.coverage_of, target)
                    results[target] = replace(results[target], coverage=coverage if results[target].passed else ())
        return results


def _test_files(module: str, packages: Packages) -> list[str]:
    tests = (path for path in go.sources_of(module, packages) if path.endswith("_test.go"))
    return [path for path in tests if not is_end_to_end(posixpath.dirname(path))]


def _module_in(folder: Path) -> str:
    named = _MODULE.search(read_source(folder / "go.mod") or "")
    return named[1] if named else ""


def _present(order: Order, place: Place) -> list[str]:
    wanted = {part.partition("::")[0] for part in order.only} or order.targets
    return [one for one in order.targets if one in wanted and any((place.root / one).glob("*_test.go"))]


def _argument_for(target: str, check: Check) -> str:
    inside = relative(joined("", target), check.folder)
    return inside if inside == "." else f"./{inside}"


def _narrowing(order: Order) -> list[str]:
    """A subtest is run with its siblings, which may prepare it."""
    if not order.only:
        return []
    names = {part.partition("::")[2].partition("/")[0] for part in order.only}
    return ["-count=1"] if "" in names else ["-count=1", f"-run=^({'|'.join(map(re.escape, sorted(names)))})$"]
