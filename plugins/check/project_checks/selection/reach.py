"""The changed lines that a test is shown to run. They make a verdict say `ok`, so in doubt nothing is claimed."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from vagus.bus.topics.changes import Change
from vagus.bus.topics.dependents import CallPath, Dependents
from vagus.bus.topics.probes import LineRange
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.project_checks.line_ranges import merged
from vagus.plugins.check.project_checks.selection.mocks import module_name
from vagus.plugins.check.project_checks.selection.scope import language_of
from vagus.plugins.check.project_checks.selection.suite import Suite, folders_above
from vagus.plugins.check.shared.files import COMPONENTS, suffix_of
from vagus.plugins.toolkit.source.files import read_source

_BUILT_ENTRY = re.compile(
    r'"(?:main|module|exports|import|require|default|\.[^"]*)"\s*:\s*"(?:\./)?(?:dist|build|lib|out)/'
)


class Reach:
    """Of one changed file."""

    def __init__(self, path: str, dependents: Dependents, top_level: Iterable[int], suite: Suite) -> None:
        self._dependents, self._suite = dependents, suite
        self._runs_the_source = _where_source_is_run(suite.root, path)
        self._top_level = merged((line, line) for line in top_level)

    def of(self, file: str) -> list[LineRange]:
        """For a file of the suite."""
        if not file.startswith(self._runs_the_source):
            return []
        conftests = self._suite.conftests_of(file)
        calls = [] if self._suite.files[file].has_skips else list(self._calls_from(file, conftests))
        loaders = [one for one in (file, *conftests) if one in self._dependents.loaders]
        if not calls and not loaders:
            return []
        mocked = self._suite.mocked_for(file)
        functions = [call.symbols[-1] for call in calls if not mocked or mocked.isdisjoint(_names_on(call))]
        is_loaded = any(not mocked or mocked.isdisjoint(self._modules_from(one)) for one in loaders)
        top_level = self._top_level if functions or is_loaded else ()
        return [*((function.line, function.end_line) for function in functions), *top_level]

    def _calls_from(self, file: str, conftests: list[str]) -> Iterator[CallPath]:
        users, fixtures = self._dependents.users, self._suite.files[file].fixtures
        yield from users[file].paths if file in users else ()
        for conftest in filter(users.__contains__, conftests):
            yield from (call for call in users[conftest].paths if call.symbols[0].name in fixtures)

    def _modules_from(self, loader: str) -> Iterator[str]:
        while loader := self._dependents.loaders[loader]:
            yield module_name(loader)


def run_on_loading(change: Change, outline: Outline | None) -> list[int]:
    """The changed lines that lie in no function, named or not. A component's run only once it is shown."""
    if outline is None or suffix_of(change.path) in COMPONENTS:
        return []
    inside = {line for function in outline.functions for line in range(function.line, function.end_line + 1)}
    return [line for line in change.lines if line not in inside]


def _where_source_is_run(root: Path, path: str) -> str:
    """The start of those tests' paths. Other packages load what a package has built, which may be old."""
    for folder in folders_above(path) if language_of(path) == "javascript" else ():
        if manifest := read_source(root / folder / "package.json"):
            return f"{folder}/" if folder and _BUILT_ENTRY.search(manifest) else ""
    return ""


def _names_on(call: CallPath) -> Iterator[str]:
    for symbol in call.symbols[1:]:
        yield module_name(symbol.path)
        yield from symbol.name.split(".")
