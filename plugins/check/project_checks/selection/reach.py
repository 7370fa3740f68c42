"""The changed lines that a test is shown to run. They make a verdict say `ok`, so in doubt nothing is claimed."""

import posixpath
from collections.abc import Iterable, Iterator

from vagus.bus.topics.dependents import CallPath, Dependents
from vagus.bus.topics.probes import LineRange
from vagus.plugins.check.project_checks.selection.mocks import module_name
from vagus.plugins.check.project_checks.selection.suite import Suite, folders_above


class Reach:
    """Of one changed file."""

    def __init__(self, path: str, dependents: Dependents, suite: Suite) -> None:
        self._path, self._dependents, self._suite = path, dependents, suite
        self._top_level = _as_ranges(dependents.top_level)
        self._conftests = {
            posixpath.dirname(file): file
            for file in suite.files
            if file.endswith("conftest.py") and (file in dependents.users or file in dependents.loaders)
        }

    def of(self, file: str) -> list[LineRange]:
        """For a file of the suite."""
        conftests = self._conftests_of(file)
        calls = list(self._calls_from(file, conftests))
        loaders = [one for one in (file, *conftests) if one in self._dependents.loaders]
        is_in_its_package = file.endswith(".go") and posixpath.dirname(file) == posixpath.dirname(self._path)
        if not calls and not loaders and not is_in_its_package:
            return []
        mocked = self._suite.mocked_for(file)
        functions = [call.symbols[-1] for call in calls if not mocked or mocked.isdisjoint(_names_on(call))]
        is_loaded = any(not mocked or mocked.isdisjoint(self._modules_from(one)) for one in loaders)
        top_level = self._top_level if functions or is_loaded or is_in_its_package else []
        return [*((function.line, function.end_line) for function in functions), *top_level]

    def _conftests_of(self, file: str) -> list[str]:
        if not self._conftests or not file.endswith(".py"):
            return []
        return [self._conftests[folder] for folder in folders_above(file) if folder in self._conftests]

    def _calls_from(self, file: str, conftests: list[str]) -> Iterator[CallPath]:
        users, fixtures = self._dependents.users, self._suite.files[file].fixtures
        yield from users[file].paths if file in users else ()
        for conftest in filter(users.__contains__, conftests):
            yield from (call for call in users[conftest].paths if call.symbols[0].name in fixtures)

    def _modules_from(self, loader: str) -> Iterator[str]:
        while loader := self._dependents.loaders[loader]:
            yield module_name(loader)


def _names_on(call: CallPath) -> Iterator[str]:
    for symbol in call.symbols[1:]:
        yield module_name(symbol.path)
        yield from symbol.name.split(".")


def _as_ranges(lines: Iterable[int]) -> list[LineRange]:
    ranges: list[LineRange] = []
    for line in sorted(lines):
        if ranges and line <= ranges[-1][1] + 1:
            ranges[-1] = ranges[-1][0], line
        else:
            ranges.append((line, line))
    return ranges
