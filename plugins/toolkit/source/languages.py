"""Which language a file is in."""

import hashlib
from collections.abc import Iterable

from vagus.languages import Language


class Languages:
    """The values of ``provided("languages")``. Of two that claim a suffix, the later wins."""

    def __init__(self, provided: Iterable[Language]) -> None:
        languages = list(provided)
        self._by_suffix = {suffix.lower(): language for language in languages for suffix in language.suffixes}
        #: The first language of each family, which speaks for it.
        self.families = {language.family or language.name: language for language in reversed(languages)}
        rules = [value for language in languages for value in vars(language).values() if not callable(value)]
        #: Changes when a language comes or goes, or its rules change.
        self.version = hashlib.sha256(repr(rules).encode()).hexdigest()[:16]

    def of(self, path: str) -> Language | None:
        return self._by_suffix.get(path[path.rfind(".") :].lower())

    def family_of(self, path: str) -> str:
        """Empty for a file in no known language."""
        language = self.of(path)
        return (language.family or language.name) if language else ""
