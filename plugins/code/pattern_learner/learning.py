"""From the usage of every file to the conventions worth stating."""

import hashlib
from collections.abc import Mapping

from vagus.bus.topics.syntax import Usage
from vagus.languages import Language
from vagus.plugins.code.pattern_learner.conventions import Convention
from vagus.plugins.code.pattern_learner.naming import naming_conventions
from vagus.plugins.code.pattern_learner.pairs import pair_conventions
from vagus.plugins.code.pattern_learner.results import result_conventions

#: Fewer places than this agree by chance.
LEAST_OCCURRENCES = 5
#: Below this share there is no convention, only a majority.
LEAST_CONFIDENCE = 0.6


def learn(files: Mapping[str, Usage], families: Mapping[str, Language], about: str | None = None) -> list[Convention]:
    """The conventions, surest first. With ``about``, those that cannot bear on that file may be left out."""
    names = None if about is None else {call.name for call in files[about].calls}
    found = [
        *naming_conventions(files, families),
        *pair_conventions(files, names, LEAST_OCCURRENCES),
        *result_conventions(files, names, LEAST_OCCURRENCES),
    ]
    held = [one for one in found if len(one.kept) >= LEAST_OCCURRENCES and one.confidence >= LEAST_CONFIDENCE]
    return sorted(held, key=lambda one: (-one.confidence, -len(one.kept), one.name))


def pattern_id(convention: Convention) -> str:
    """An id that stays the same while other conventions come and go."""
    return f"P-{int.from_bytes(hashlib.sha256(convention.name.encode()).digest()[:8]) % 10**8:08}"
