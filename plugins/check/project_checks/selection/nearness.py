"""How near a test is to a change: the sum of several signs, each between 0 and 1, by their weights. No I/O."""

import functools
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from vagus.bus.topics.changes import Change
from vagus.bus.topics.dependents import Dependents
from vagus.plugins.check.project_checks.selection.mocks import module_name
from vagus.plugins.check.project_checks.selection.suite import Suite, words_in
from vagus.plugins.check.shared.diff_words import removed_definitions, sides_of

#: Rounded from a fit to the test files that real fixes changed.
WEIGHTS = {
    "calls": 20,  # few calls lie between them
    "reaches": 10,  # and each of those is resolved
    "imports": 6,  # few imports lie between them
    "name": 14,  # the files' names are alike
    "folder": 12,  # their folders' names are
    "subject": 15,  # it is named after a changed definition, or the file's folder
    "definitions": 20,  # it names the module, or a definition that was changed or removed
    "words": 40,  # it has rare words of the changed lines
    "parts": 25,  # or parts of them, as in its titles
}
#: The distance of a test that shows no sign.
FARTHEST = 10 * sum(WEIGHTS.values()) + 1

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\x00-\x7f]+")
_SAY_NOTHING = frozenset({"test", "spec", "src", "lib", "index", "init", "unit", "snap", "snapshot"})

Sign = Mapping[str, float]


class Clues:
    """The words that tie a test to a change."""

    def __init__(self, change: Change, dependents: Dependents) -> None:
        removed, added = (words_in("\n".join(side)) for side in sides_of(change))
        self.definitions = {name for symbol in dependents.changed for name in symbol.name.split(".")}
        self.definitions |= removed_definitions(change) | {module_name(change.path)}
        #: With the weight of each. A word that only one side has is what the change is about.
        self.words = dict.fromkeys(removed & added, 0.5) | dict.fromkeys(removed ^ added, 1.0)
        self.parts = _parts([*self.definitions, *(removed ^ added)])


def distances(path: str, clues: Clues, dependents: Dependents, suite: Suite, files: Collection[str]) -> dict[str, int]:
    scores = dict.fromkeys(files, 0.0)
    for name, sign in signs(path, clues, dependents, suite, files).items():
        for file in scores.keys() & sign.keys():
            scores[file] += WEIGHTS[name] * sign[file]
    return {file: 0 if file == path else FARTHEST - round(10 * score) for file, score in scores.items()}


def signs(path: str, clues: Clues, dependents: Dependents, suite: Suite, files: Collection[str]) -> dict[str, Sign]:
    return {
        "calls": {file: 0.6 ** max(steps - 1, 0) for file, steps in _steps(dependents, suite).items()},
        "imports": {file: 1 / max(dependents.importers[file], 1) for file in files if file in dependents.importers},
        "name": {file: _likeness(_name_parts(path), _name_parts(file)) for file in files},
        "subject": _named_after(_parts(clues.definitions) | _folder_parts(path), files),
        "folder": {file: _likeness(_folder_parts(path), _folder_parts(file)) for file in files},
        "definitions": _shared_words(dict.fromkeys(clues.definitions, 1.0), suite),
        "words": _shared_words(clues.words, suite),
        "parts": _shared_words(dict.fromkeys(clues.parts, 1.0), suite),
        "reaches": {file: 1.0 for file, user in dependents.users.items() if user.paths},
    }


def _steps(dependents: Dependents, suite: Suite) -> dict[str, float]:
    """How far the nearest of a test's functions is from the change, or of the fixtures that it takes."""
    steps = {file: min(user.steps.values()) for file, user in dependents.users.items()}
    for conftest in filter(dependents.users.__contains__, suite.conftests.values()):
        folder = conftest.removesuffix("conftest.py")
        for fixture, distance in dependents.users[conftest].steps.items():
            for file in suite.holders.get(fixture, ()):
                if file.startswith(folder) and fixture in suite.files[file].fixtures:
                    steps[file] = min(distance + 1, steps.get(file, math.inf))
    return steps


def _shared_words(words: Mapping[str, float], suite: Suite) -> Sign:
    sums: dict[str, float] = defaultdict(float)
    for word, weight in words.items():
        holders = suite.holders.get(word, ())
        worth = weight * _rarity(len(holders), len(suite.files))
        for file in holders if worth > 0.01 else ():
            sums[file] += worth
    return {file: _saturated(total) for file, total in sums.items()}


def _named_after(wanted: frozenset[str], files: Collection[str]) -> Sign:
    holders = defaultdict(list)
    for file in files:
        for part in wanted & _name_parts(file):
            holders[part].append(file)
    shares: dict[str, float] = defaultdict(float)
    for own in holders.values():
        for file in own:
            shares[file] += _rarity(len(own), len(files)) / len(_name_parts(file))
    return shares


def _rarity(holders: int, files: int) -> float:
    return (math.log((files + 1) / holders) / math.log(files + 1)) ** 2 if holders else 0.0


def _saturated(amount: float) -> float:
    return amount / (amount + 1)


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    return len(one & other) / len(one | other) if one or other else 0.0


@functools.lru_cache(maxsize=20_000)
def _name_parts(path: str) -> frozenset[str]:
    stem = posixpath.splitext(posixpath.basename(path))[0]
    return _parts([stem]) or _parts([posixpath.basename(posixpath.dirname(path))])


@functools.lru_cache(maxsize=20_000)
def _folder_parts(path: str) -> frozenset[str]:
    return _parts([posixpath.dirname(path)])


def _parts(names: Iterable[str]) -> frozenset[str]:
    """``cart`` and ``item`` for ``test_CartItems``."""
    return frozenset(part.lower().removesuffix("s") for name in names for part in _PART.findall(name)) - _SAY_NOTHING
