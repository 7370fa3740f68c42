"""The rules for text that is on the page by mistake. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from re import Pattern

from msgspec.structs import replace

from vagus.bus.topics.sentences import say
from vagus.plugins.check.browser_probe.comparing.comparison import Comparison, and_more
from vagus.plugins.check.browser_probe.comparing.page import Page
from vagus.plugins.check.browser_probe.comparing.snapshots import GARBAGE, ODD_TEXT, mark_of
from vagus.plugins.check.shared.edits import Edits
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.silent_faults import Fault
from vagus.plugins.check.shared.source_search import Line
from vagus.text import cut

#: So many characters on each side of a word are quoted, and are looked for in the source with it.
CONTEXT = 16

_KEY = re.compile(r"(?<![\w./@:-])[A-Za-z][\w-]*(?:[.:_][A-Za-z][\w-]*)+(?![\w/@(-]|\.\w)")
_FILE_OR_HOST = re.compile(r"\.(?:com|org|net|io|dev|[cm]?[jt]sx?|json|py|md|txt|csv|pdf|png|ya?ml|toml|html|css)\Z")
#: What comes before a key in the source. gettext's functions are left out, since they are given the text itself.
_TRANSLATING = (
    r"(?:(?<![\w$])(?:\$?t[ce]?|\$_|i18n|trans|translate|instant|getMessage)\s*[( ]"
    r"|(?:i18nKey|data-i18n[\w-]*|keypath|v-t)=\{?[\"']?|(?:formatMessage\(\{|FormattedMessage)\s*id[:=])\s*[\"'`]"
)
_COMMENT = re.compile(r"\s*(?://|/?\*|#)")
_INTERPOLATION = r"\$\{|\{\{|\{[\w.]+|textContent|innerHTML|Date\(|Number\(|parse"


def raw_key(pair: Comparison) -> Iterator[Fault]:
    """By its form alone a key cannot be told from a user's name, so the source must hand it to a translator."""
    after, known = pair.after, pair.before.marks | {mark_of(one.name) for one in pair.before.elements if one.name}
    shown: dict[str, int] = {}
    for at, one in enumerate(after.elements):
        for text in (one.text, one.name) if one.state == "shown" and (one.text or one.name) else ():
            keys = (
                _KEY.findall(text) if mark_of(text) not in known and (text == one.text or _KEY.fullmatch(text)) else ()
            )
            shown |= {key: at for key in keys if not (_FILE_OR_HOST.search(key) or after.is_code(at))}
    lines = pair.given.search({_family_of(key) for key in shown}) if shown else []
    standings = {key: _standing_of(key, lines) for key in shown}
    for holds in (True, False):
        if keys := [key for key in shown if standings[key] is holds]:
            key, at = keys[0], shown[keys[0]]
            said = say(
                "page.raw_key",
                '{0} shows the raw key "{1}"{2}',
                after.label(at).replace(key, "…"),
                key,
                and_more(len(keys)),
            )
            is_the_codes = pair.edits.brought_in(key) or not _is_a_new_record(pair, at, key)
            is_certain = holds and is_the_codes and not _was_spelled_out(key, pair.edits)
            fault = pair.fault("raw_key", key, said, after, at, holds=is_certain)
            yield replace(fault, clues=(key, *reversed(re.split("[.:]", key)), *fault.clues))
            return


def _was_spelled_out(key: str, edits: Edits) -> bool:
    """A page may name a key, as in a hint for translators. Not by taking away the call that translated it."""
    translated = re.compile(rf"{_TRANSLATING}{re.escape(key)}\b")
    defined = re.compile(rf"""{re.escape(key)}["']?\s*[:=]""")
    whole = re.compile(rf"(?<![\w.]){re.escape(key)}(?![\w-]|\.\w)")
    added, removed = ("\n".join(line.text for line in side) for side in (edits.added, edits.removed))
    is_untranslated = len(translated.findall(removed)) > len(translated.findall(added))
    return not is_untranslated and bool(whole.search(defined.sub("", translated.sub("", added))))


def _family_of(key: str) -> str:
    """Such as ``cart.`` for ``cart.total``."""
    return key[: max(key.rfind("."), key.rfind(":")) + 1] or key


def _standing_of(key: str, lines: Sequence[Line]) -> bool | None:
    """True if it is translated by that name, and False if only its neighbours are. None if it is no key."""
    whole, family = re.escape(key), re.escape(_family_of(key))
    texts = [line.text for line in lines if _family_of(key) in line.text and kind_of(line.path) != "tooling"]

    def is_found(pattern: str) -> bool:
        return any(map(re.compile(pattern).search, texts))

    if is_found(rf"""["']{whole}["']\s*:\s*["']{whole}["']"""):  # it is its own translation
        return None
    if is_found(rf"""{_TRANSLATING}{whole}["'`]"""):
        return True
    is_put_together = is_found(rf"""{_TRANSLATING}{family}(?:\$\{{|["']\s*\+)""")
    is_passed_on = is_found(rf"""["'`]{whole}["'`]""") and is_found(_TRANSLATING + family)
    return False if is_put_together or is_passed_on else None


def garbage_text(pair: Comparison) -> Iterator[Fault]:
    for at, found in _new_words(pair, GARBAGE):
        is_a_placeholder = found[0].startswith("{{")
        if found[0] in pair.given.noise.texts:
            continue
        if _is_written(pair, found):
            # A translation's placeholder that was renamed is written by the edit, and still a mistake.
            if not (is_a_placeholder and any("{{" in line.text for line in pair.edits.removed)):
                continue
            holds = False
        elif not is_a_placeholder and _is_in_the_source(pair, found):
            continue
        elif is_a_placeholder and pair.edits.brought_in(found[0].strip("{ }")):
            holds = False  # each template language has its own ways to escape the braces
        else:
            holds = not _may_be_the_datas(pair, at, found[0])
        fault = _fault(pair, at, found)
        yield replace(fault, rule="garbage_text", holds=holds, clues=(*re.findall(r"\w+", found[0]), *fault.clues))


def odd_text(pair: Comparison) -> Iterator[Fault]:
    for at, found in dict(reversed(list(_new_words(pair, ODD_TEXT)))).items():  # the first in each element
        is_a_word = found[0].isalpha()
        if not (is_a_word and (_is_written(pair, found) or _is_in_the_source(pair, found))):
            yield _fault(pair, at, found)


def _new_words(pair: Comparison, pattern: Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
    """Where each word first shows that the page has at more places than it had."""

    def places_of(page: Page) -> dict[tuple[str, int], tuple[int, re.Match[str]]]:
        found = [(at, one) for at in page.texts if page[at].text for one in pattern.finditer(page[at].text)]
        return {(one[0], page.places[at]): (at, one) for at, one in reversed(found) if not page.is_code(at)}

    now = places_of(pair.after)
    then = places_of(pair.before) if now else {}
    gained = Counter(word for word, _ in now) - Counter(word for word, _ in then)
    for (word, place), (at, found) in reversed(now.items()):
        if word in gained and (word, place) not in then:
            del gained[word]
            yield at, found


def _fault(pair: Comparison, at: int, found: re.Match[str]) -> Fault:
    after = pair.after
    element = after[at].selector if after[at].name else after.label(at)
    text = say("page.odd_text", '{0} shows "{1}"', element, cut(_in_context(found), 70))
    fault = pair.fault("odd_text", f"{found[0][:40]} {after[at].selector}", text, after, at, pattern=_INTERPOLATION)
    beside = [part.strip() for part in (found.string[: found.start()], found.string[found.end() :])]
    return replace(fault, clues=(*(part for part in beside if len(part) > 3), *fault.clues))


def _in_context(found: re.Match[str]) -> str:
    return found.string[max(0, found.start() - CONTEXT) : found.end() + CONTEXT].strip()


def _phrases_of(found: re.Match[str]) -> list[str]:
    """The word with the one before it, and with the one after it."""
    before = re.search(r"\w\w+\W+\Z", found.string[: found.start()])
    after = re.match(r"\W+\w\w+", found.string[found.end() :])
    return [*([before[0] + found[0]] if before else ()), *([found[0] + after[0]] if after else ())]


def _as_a_literal(word: str) -> Pattern[str]:
    """Without quotes or tags around it, the word is the language's own."""
    return re.compile(rf"""(?:["'`>]|^)\s*{re.escape(word)}\s*(?:["'`<]|$)""")


def _is_written(pair: Comparison, found: re.Match[str]) -> bool:
    if not found[0].isalpha():
        return pair.edits.wrote(found[0])
    literal = _as_a_literal(found[0])
    lines = (line.text for line in pair.edits.added if "typeof" not in line.text)
    return any(map(pair.edits.wrote, _phrases_of(found))) or any(map(literal.search, lines))


def _is_in_the_source(pair: Comparison, found: re.Match[str]) -> bool:
    """An edit may bring to the page a text that was written long ago."""
    lines = pair.given.search(phrases) if (phrases := _phrases_of(found)) else []
    return any(kind_of(line.path) != "tooling" and not _COMMENT.match(line.text) for line in lines)


def _may_be_the_datas(pair: Comparison, at: int, word: str) -> bool:
    """A user may have typed the word, or have added a record that lacks a value."""
    given = pair.given
    if not pair.edits.code.changes or given.has_other_data or pair.shows_much_more:
        return True
    if not given.may_change_replies and any(map(word.startswith, given.garbage_in_data)):
        return True
    return _is_a_new_record(pair, at, word)


def _is_a_new_record(pair: Comparison, at: int, word: str) -> bool:
    after = pair.after
    row, place = after.row_of(at), after.places[at]
    if row is None:
        return False
    # A mistake in the code shows in all the rows.
    alike = [one for one in after.at_place[place] if after[one].classes == after[at].classes]
    if all(word in after[one].text for one in alike) and alike[1:]:
        return False
    has_more_rows = len(after.at_place[after.places[row]]) > len(pair.before.at_place.get(after.places[row], ()))
    others = [
        one for one in after.texts_within(row) if not (GARBAGE.search(after[one].text) or _KEY.search(after[one].text))
    ]
    return (has_more_rows and place in pair.before.at_place) or any(map(pair.is_other_data, others))
