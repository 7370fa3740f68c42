"""`go test`, on the tests of chosen files. A whole package may take minutes."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import trio
from msgspec.structs import replace

from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, Processes
from vagus.plugins.check.project_checks.tools.compiled import go, go_coverage
from vagus.plugins.check.project_checks.tools.compiled.go_events import Events
from vagus.plugins.check.project_checks.tools.running import SKIPPED_THERE, run_for_output, scratch_folder
from vagus.plugins.check.project_checks.tools.tree_paths import is_end_to_end, is_read_by, relative
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, kind_of, suffix_of
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.source.files import read_source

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
        left_out = set(map(posixpath.dirname, in_a_browser))
        others = (path for path in files if posixpath.dirname(path) not in left_out)
        return sorted(path for path in others if go.tests_in(packages.root / path))

    def command_for(self, check: Check, target: str) -> str:
        package = _argument_for(posixpath.dirname(target), check) if target else "./..."
        return shlex.join([*check.words, package])

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        call = await trio.to_thread.run_sync(go.call_of, check, place)
        results = dict.fromkeys(order.targets, Result())
        for package, tests in (await trio.to_thread.run_sync(_chosen_tests, order, place)).items():
            names = "|".join(name for of_file in tests.values() for name in of_file)
            # `go vet` is a check of its own.
            options = ("-json", "-vet=off", f"-run=^({names})$", *(["-count=1"] if order.only else []))
            chosen = replace(call, words=(*call.words, *options, _argument_for(package, check)))
            results |= await _test_package(chosen, tests, check, order, place, processes)
        return results


async def _test_package(
    call: Call, tests: Mapping[str, Sequence[str]], check: Check, order: Order, place: Place, processes: Processes
) -> dict[str, Result]:
    async def test(*options: str) -> Events:
        finished = await run_for_output(replace(call, words=(*call.words, *options)), processes)
        return Events(finished, tests, check, place)

    is_watched = bool(order.changed) and not (order.only or place.is_earlier)
    with scratch_folder(place) as scratch:
        watcher = go_coverage.Watcher(order.changed, check, place, scratch / "profile")
        watching = await trio.to_thread.run_sync(watcher.options) if is_watched else []
        events = await test(*watching)
        if watching and not events.was_built:  # the coverage tool has its own words for errors
            events = await test()
        results = await trio.to_thread.run_sync(events.results)
        # The one profile does not tell which test ran a line.
        is_sound = not any(one.problems or one.cut_short for one in results.values())
        for file, result in results.items():
            if place.is_earlier and events.has_skipped(file, order.only):
                results[file] = replace(result, cut_short=SKIPPED_THERE)
            elif is_watched and is_sound:
                coverage = await trio.to_thread.run_sync(watcher.coverage_of, file) if result.passed else ()
                results[file] = replace(result, coverage=coverage)
    return results


def _test_files(module: str, packages: Packages) -> list[str]:
    tests = (path for path in go.sources_of(module, packages) if path.endswith("_test.go"))
    return [path for path in tests if not is_end_to_end(posixpath.dirname(path))]


def _chosen_tests(order: Order, place: Place) -> dict[str, dict[str, list[str]]]:
    """Their names, by package and file. A subtest is run with its siblings, which may prepare it."""
    wanted = {(file, test.partition("/")[0]) for file, _, test in (part.partition("::") for part in order.only)}
    chosen: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for file in order.targets:
        if names := [name for name in go.tests_in(place.root / file) if not wanted or (file, name) in wanted]:
            chosen[posixpath.dirname(file)][file] = names
    return chosen


def _argument_for(package: str, check: Check) -> str:
    inside = relative(package, check.folder)
    return inside if inside == "." else f"./{inside}"
