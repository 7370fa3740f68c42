"""The points of a script that has no source map, found by comparing its text with the file's."""

import bisect
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from vagus.plugins.check.browser_probe.browser.lines.points import Point, blank, line_starts, without_comments, words_in
from vagus.plugins.check.shared.webpack_eval import EXACT_TOKENS, MOST_TOKENS

_IMPORT = re.compile(r"""^[ \t]*(?:import|export)\b(?:([\w$\s{},*]*?)\bfrom)?\s*["'][^"'\n]*["'];?""", re.MULTILINE)
_WORDS = re.compile(r"\s*\w[^=(){}<>\[\]`;]*")
_EXPORT_LIST = re.compile(r"^export\s*\{[^}]*\}", re.MULTILINE)
#: What a dev server rewrites within a line.
_REWRITTEN = re.compile(r"\bimport\b|\bprocess\.env\b")
#: What a bundler drops or renames, beside the imported names.
_DROPPED = re.compile(r"</[\w.]*>|\bexport\s*\{[^}]*\}|\bexport(?:\s+default)?\b|\brequire\([^)]*\)")
_BUNDLERS_OWN = re.compile(r"[\w$]*(?:__webpack|__WEBPACK)[\w$]*|^/\* harmony (?:import|export).*", re.MULTILINE)
#: Names and operators, but not the signs that markup and types are written with.
_TOKEN = re.compile(r"[\w$]+|[=!]==?|[<>]=|(?<= )[<>/](?= )|&&|\|\||\?\?|[-+*%!]")


def import_lines(text: str) -> Iterator[int]:
    """The lines that only import or export names."""
    bare = without_comments(text)
    for found in (*_IMPORT.finditer(bare), *_EXPORT_LIST.finditer(bare)):
        first = bare.count("\n", 0, found.start()) + 1
        yield from range(first, first + found[0].count("\n") + 1)


def text_lines(text: str) -> Iterator[int]:
    """The lines that hold only words."""
    return (number for number, line in enumerate(without_comments(text).split("\n"), 1) if _WORDS.fullmatch(line))


def served_points(code: str, text: str) -> list[Point]:
    """For a file that is served as it is, or with only its imports rewritten. Empty if any other line differs."""
    made, written = code.split("\n"), text.split("\n")
    if len(made) < len(written) or without_comments("\n".join(made[len(written) :])).strip():
        return []
    bare, starts = without_comments(text), line_starts(code)
    kept = _IMPORT.sub(lambda found: re.sub(r"[^\n]+", "import", found[0]), bare).split("\n")
    points = []
    for number, line in enumerate(bare.split("\n")):
        served = made[number].removesuffix("\r")
        if served.endswith(written[number]) and (number == 0 or served == written[number]):
            start = starts[number] + len(served) - len(written[number])  # Vite puts its own code before the first line
            points += [Point(number + 1, at, start + at) for at in words_in(line)]
        elif _REWRITTEN.search(kept[number]):
            points += [Point(number + 1, at, starts[number] + at) for at in words_in(without_comments(served))]
        else:
            return []
    return points


def aligned_points(code: str, text: str) -> list[Point]:
    """For a module that a bundler has rewritten. Most words stay, and stay in order. A line counts if all of its do."""
    bare = without_comments(text)
    imported = {name for found in _IMPORT.finditer(bare) for name in _TOKEN.findall(found[1] or "")}
    written = list(_TOKEN.finditer(_blanked(_DROPPED, _blanked(_IMPORT, bare))))
    made = list(_TOKEN.finditer(without_comments(_blanked(_BUNDLERS_OWN, code))))
    if len(made) + len(written) > MOST_TOKENS:
        return []
    offsets = dict(_matches(made, written))
    starts = line_starts(text)
    points, incomplete = [], set()
    for index, token in enumerate(written):
        line = bisect.bisect_right(starts, token.start())
        if index in offsets:
            points.append(Point(line, token.start() - starts[line - 1], offsets[index]))
        elif token[0] not in imported:
            incomplete.add(line)
    return [point for point in points if point.line not in incomplete]


def _matches(made: list[re.Match[str]], written: list[re.Match[str]]) -> Iterator[tuple[int, int]]:
    """The index of each written token that was found, and its offset in the script."""
    texts = [token[0] for token in made], [token[0] for token in written]
    for at, to, size in SequenceMatcher(None, *texts, autojunk=len(written) > EXACT_TOKENS).get_matching_blocks():
        yield from ((to + step, made[at + step].start()) for step in range(size))


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: blank(found[0]), text)
