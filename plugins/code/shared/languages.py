"""Which language a file is in."""

import hashlib
from collections.abc import Iterable, Mapping

from vagus.bus.topics.sentences import Sentence, Wording, as_list, say
from vagus.languages import Language
from vagus.text import plain

#: Files that hold a program, whether or not a plugin can parse them.
_CODE = """
adb asm astro bash bat c cbl cc cjs clj cljc cljs coffee cpp cr cs cshtml cts cu cxx d dart el elm erl ex exs f f90 fs
gd gleam go groovy h hh hpp hrl hs hx java jl js jsp jsx kt kts lisp lua m ml mjs mm mts nim pas php pl pm ps1 purs py
pyx r rake razor rb res rkt rs scala scm sh sol sql svelte swift tcl ts tsx v vb vue zig zsh
"""
_CODE_SUFFIXES = frozenset(f".{suffix}" for suffix in _CODE.split())
#: Files that one warning names.
MOST_NAMED = 5
NO_PARSER = say("unparsed.no_language", "no plugin knows the language")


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

    def is_code(self, path: str) -> bool:
        suffix = path[path.rfind(".") :].lower()
        return suffix in self._by_suffix or suffix in _CODE_SUFFIXES

    def family_of(self, path: str) -> str:
        """Empty for a file in no known language."""
        language = self.of(path)
        return (language.family or language.name) if language else ""


def unparsed_warnings(problems: Mapping[str, Wording], consequence: Wording) -> tuple[Sentence, ...]:
    """A warning for each reason why files were not parsed, which names the first of them."""
    warnings = []
    for problem in dict.fromkeys(problems.values()):
        paths = [plain(path) for path in problems if problems[path] == problem]
        named, others = as_list(paths[:MOST_NAMED]), len(paths) - MOST_NAMED
        if others == 1:
            named = say("unparsed.and_one", "{0} and 1 other file", named)
        elif others > 1:
            named = say("unparsed.and_others", "{0} and {1} other files", named, f"{others:,}")
        warnings.append(say("unparsed.warning", "Not parsed ({0}), so {1}: {2}.", problem, consequence, named))
    return tuple(warnings)
