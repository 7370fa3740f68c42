"""The comments that a compiler, a checker or a test runner reads, so that changing one can break or mend a check."""

import re
from collections.abc import Iterator, Sequence

_DIRECTIVE = re.compile(
    r"""\#\s*(?: type: | noqa | (?:pyright|mypy|ruff|flake8|pylint|ty|pyrefly|isort|cython|doctest|rubocop):
               | nosec | pragma:?\ no | (?:-\*-\s*)?(?:en)?coding[:=] | frozen_string_literal: | typed: )
      | ^\#!
      | @ts-(?:ignore|expect-error|nocheck|check) | @(?:vitest|jest)-environment | @jsx | @flow
      | @vue-(?:ignore|expect|skip) | @vite-ignore | webpackIgnore
      | (?:eslint|oxlint|stylelint)-(?:disable|enable) | (?:biome|svelte|deno-lint)-ignore
      | /\*\s*(?:eslint(?:-env)?|globals?)\s | ///\s*<reference | @deprecated
      | @(?:type|typedef|param|returns?|property|satisfies|template|import)\s*\{
      | //go:\w | //\s*\+build | //\s*nolint | //export\s | \#cgo\s
    """,
    re.VERBOSE | re.IGNORECASE,
)
_COMMENT_STARTS = ("#", "//", "/*", "*", "{/*", "<!--")
#: By a file's suffix: how its comments start, and the line in one from which the rest of it is a test.
_EXAMPLES = {
    ".rs": (("///", "//!"), re.compile(r"```|~~~|//[/!] {5}")),
    "_test.go": (("//",), re.compile(r"(?i)//\s*(?:unordered )?output:")),
}


def found_in(path: str, lines: Sequence[str]) -> list[str]:
    """Each with the line that it is about, and without spacing."""
    found = list(_examples(path, lines))
    for at, line in enumerate(lines):
        if _DIRECTIVE.search(line):
            stands_alone = line.lstrip().startswith(_COMMENT_STARTS)
            found += lines[at : at + 2] if stands_alone else [line]
    return ["".join(line.split()) for line in found]


def _examples(path: str, lines: Sequence[str]) -> Iterator[str]:
    for suffix, (starts, opening) in _EXAMPLES.items():
        if not path.endswith(suffix):
            continue
        is_inside = False
        for line in lines:
            is_inside = line.lstrip().startswith(starts) and (is_inside or bool(opening.search(line)))
            if is_inside:
                yield line
