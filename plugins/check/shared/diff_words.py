"""What a change's diff says in names and words, whatever the language. No I/O."""

import re

from vagus.bus.topics.changes import Change
from vagus.plugins.check.shared.files import COMPONENTS, TEMPLATES, suffix_of

MOST_LINES = 5000

_WORD = re.compile(r"[A-Za-z_$][\w$]+")
_DEFINITION = re.compile(
    r"""
      \b(?:function|def|class|func|fn|import|as)\s+([\w$]+)     # a declaration
    | ^(?:export\s+)?(?:(?:const|let|var)\s+)?([\w$]+)\s*=(?!=) # a variable at the top level
    | \b(?:self|this)\.([\w$]+)\s*=(?!=)                        # a field
    | (?:^|[{,])\s*["']?([\w$]+)["']?\s*:(?!:|\s*$)             # a key
    | \b(?:id|name)=["']([\w-]+)["']                            # an element
    """,
    re.VERBOSE,
)
#: Letters, digits and a sentence's marks. It has no brackets, operators or placeholders.
_PHRASE = r"(?:[^\W_]|[ .,!?:'’…，。！？-])*"
#: It starts as a sentence or a label does, which keys, selectors, SQL and constants do not.
_SENTENCE = rf"(?:[A-Z][a-z]|[A-Z] [a-z]|[^\x00-\x7f]){_PHRASE}"
_QUOTED_SENTENCE = re.compile(rf'"{_SENTENCE}"' + "|'" + _SENTENCE.replace("'", "") + "'")
#: One word in quotes may as well be a key or a state, unless its line shows it.
_SHOWS_TEXT = re.compile(r"(?i)(?:text|textContent|label|title|placeholder|caption|heading|alt)[\"']?\s*[:=]")
_TEXT_IN_MARKUP = re.compile(rf"(?<=[\w\"'}}]>){_PHRASE}(?=</?\w)|^\s*{_SENTENCE}$")
_MARKUP = TEMPLATES | COMPONENTS | {".jsx", ".tsx"}


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text))


def has_whole_diff(change: Change) -> bool:
    """A long diff is cut."""
    return not change.diff.endswith("…")


def is_a_bundle(change: Change) -> bool:
    """Only a build writes so many lines at once, and to follow each would take longer than a stop waits."""
    return max(len(change.lines), sum(hunk.new_count + hunk.old_count for hunk in change.hunks)) > MOST_LINES


def sides_of(change: Change) -> tuple[list[str], list[str]]:
    """The lines that it removed, and those that it added."""
    lines = change.diff.split("\n")
    return [line[1:] for line in lines if line.startswith("-")], [line[1:] for line in lines if line.startswith("+")]


def changed_words(change: Change) -> set[str]:
    removed, added = sides_of(change)
    return words_in("\n".join(removed)) ^ words_in("\n".join(added))


def removed_definitions(change: Change) -> set[str]:
    """The names that the removed lines defined, and the added ones do not."""
    removed, added = sides_of(change)
    return _defined_in(removed) - _defined_in(added) if has_whole_diff(change) else set()


def changes_only_prose(change: Change) -> bool:
    """Whether it only rewords labels and sentences."""
    if not change.diff or change.kind != "changed" or not has_whole_diff(change):
        return False
    is_markup = suffix_of(change.path) in _MARKUP
    removed, added = ([_without_prose(line, is_markup=is_markup) for line in side] for side in sides_of(change))
    return removed == added


def _defined_in(lines: list[str]) -> set[str]:
    return {"".join(groups) for line in lines for groups in _DEFINITION.findall(line)}


def _without_prose(line: str, *, is_markup: bool) -> str:
    shows_text = bool(_SHOWS_TEXT.search(line))
    line = _QUOTED_SENTENCE.sub(lambda found: '""' if shows_text or " " in found[0] else found[0], line)
    return _TEXT_IN_MARKUP.sub("", line) if is_markup else line
