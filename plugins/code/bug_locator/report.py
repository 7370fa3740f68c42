"""Reads a bug report: what it is about, what it names and quotes, and its stack traces. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from vagus.plugins.toolkit.search.mentions import file_names
from vagus.plugins.toolkit.search.ranking import STOP_WORDS, meaningful_terms, tokenize
from vagus.plugins.toolkit.source.stacks import Trace, find_failures, parse_line, plain_lines

#: A report's first words say what it is about; the rest may wander.
TITLE_WORDS = 15
#: A word of the title counts as this many occurrences. One in pasted code or output counts up to this many times.
IN_TITLE, MOST_PASTED = 3, 3
#: How slowly repeats stop counting: BM25's k3.
REPEATS = 4
#: This many terms in a row, both in the report and in the code, are a quotation.
QUOTE_TERMS = 4
#: In so much of a report's start, two terms in a row count too.
OPENING_CHARS = 600
MOST_NAMES = 40
#: Of each trace, the function and source line of so many frames count as pasted text.
INNER_FRAMES = 3
#: With no more words than this of the reporter's own, a report is only its trace.
CAPTION_WORDS = 12

#: What reports say, whatever they are about.
_FORMALITIES = frozenset(
    tokenize("""
    actual additional behavior behaviour bug currently describe description environment example expected fix following
    get got however issue like now problem recent reproduce reproducible screenshots see seems steps thanks think
    traceback try use version want work
    """)
)
FORMALITY = 0.2

_HIDDEN = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_URL = re.compile(r"https?://\S+")
_LINKED_FILE = re.compile(r"/blob/[^/\s]{1,100}/([\w./-]{1,200})")
_HEADING = re.compile(r"\s*(?:#{1,6} |\*\*[^*]+\*\*:?$|<summary>)")
_SETUP_HEADING = re.compile(r"(?i)\b(?:environment|versions?|system|platform|packages|pip (?:list|freeze))\b")
_VERSION_LINE = re.compile(r"\W*+\w[\w.@/ -]{0,40}?[\"']?[\s:=@|]++[\^~v\"']*+\d++(?:\.\w++)+\S*+(?:\s++\S++){0,3}")
_ROUTINE_LOG = re.compile(
    r".{0,60}?\b(?:DEBUG|INFO|TRACE|PASSED)\b|.{0,30}?\d\d:\d\d:\d\d(?!.*(?i:err|warn|fail|fatal))"
)
_PART_OF_FRAME = re.compile(
    r"\s*+(?:at |\S++\.go:\d|[\w./*()-]{1,200}\((?:0x|\.\.\.|\{|\)$)|\S+\.py in |(?:-+> ?)?\d+(?: |$))"
)
_CODE_START = ("    ", "\t", ">>>", "In [", "$ ")
_IN_BACKTICKS = re.compile(r"`([^`\n]{1,200})`")
_NAME = re.compile(r"[A-Za-z_$][\w$]*", re.ASCII)
_NAME_IN_USE = re.compile(r"(\.)?(?<![\w$])([A-Za-z_$][\w$]*+)(\()?", re.ASCII)
_NO_PLAIN_WORD = re.compile(r"[a-z0-9][A-Z]|_")


@dataclass(frozen=True)
class Report:
    #: The weight of each term, and of those in the title.
    terms: dict[str, float]
    title_terms: dict[str, float]
    #: The weight of each word that may name a definition, and every word as it was spelt.
    names: dict[str, float]
    words: frozenset[str]
    files: tuple[str, ...]
    quotes: frozenset[tuple[str, ...]]
    traces: tuple[Trace, ...]
    is_only_a_trace: bool
    #: The neighbouring terms of its opening.
    phrases: frozenset[tuple[str, ...]]


def read_report(text: str) -> Report:
    lines = plain_lines(_HIDDEN.sub("", text))
    traces = tuple(find_failures(lines))
    if traces:
        lines = _without_frames(lines, traces)
    prose, pasted = _sort_lines(lines)
    title = _title(prose, traces)
    messages = [one.message for trace in traces for one in (trace, *trace.chained) if one.message]
    own_words = [line for line in prose if not any(message in line for message in messages[:20])]
    title_terms = dict.fromkeys(meaningful_terms(title) or tokenize(title), IN_TITLE)
    counts = Counter(title_terms) + Counter(meaningful_terms("\n".join(prose)))
    counts.update({term: min(n, MOST_PASTED) for term, n in Counter(meaningful_terms("\n".join(pasted))).items()})
    terms = {term: _usefulness(term) * count * (REPEATS + 1) / (count + REPEATS) for term, count in counts.items()}
    return Report(
        terms=terms,
        title_terms={term: _usefulness(term) for term in title_terms},
        names=_names(title, "\n".join(prose), "\n".join(pasted)),
        words=frozenset(re.findall(r"\w+", text)),
        files=(*_LINKED_FILE.findall(text)[:10], *file_names("\n".join(prose))),
        quotes=frozenset(chain.from_iterable(runs_of(tokenize(line)) for line in (*prose, *pasted))),
        traces=traces,
        is_only_a_trace=bool(traces) and len(" ".join(own_words).split()) <= CAPTION_WORDS,
        phrases=frozenset(pairs_of(tokenize(text[:OPENING_CHARS]))),
    )


def runs_of(terms: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(terms[start:] for start in range(QUOTE_TERMS)), strict=False)


def pairs_of(terms: list[str]) -> Iterator[tuple[str, ...]]:
    return pairwise(term for term in terms if term not in STOP_WORDS)


def _usefulness(term: str) -> float:
    return FORMALITY if term in _FORMALITIES or term.isdigit() else 1.0


def _without_frames(lines: list[str], traces: tuple[Trace, ...]) -> list[str]:
    """Frames are weighed as frames. As text they would speak for every caller, and most for the wordiest."""
    frames = [frame for trace in traces for frame in trace.all_frames]
    source = {frame.code for frame in frames}
    kept = [line for line in lines if not (line.strip() in source or _PART_OF_FRAME.match(line) or parse_line(line))]
    inner = [frame for trace in traces for frame in trace.frames[:INNER_FRAMES]]
    return kept + [f"    {frame.code or ''} {frame.function or ''}" for frame in inner]


def _sort_lines(lines: Iterable[str]) -> tuple[list[str], list[str]]:
    """The reporter's own words, and what they pasted. Frames, versions and routine log lines are left out."""
    prose: list[str] = []
    pasted: list[str] = []
    in_fence = about_setup = False
    for line in lines:
        words = line.split()
        if line.lstrip().startswith(("```", "~~~")) and line.count("```") < 2:
            in_fence = not in_fence
            continue
        if not in_fence and _HEADING.match(line):
            about_setup = bool(prose) and len(words) <= 6 and bool(_SETUP_HEADING.search(line))
        is_noise = (about_setup and len(words) < 12) or _VERSION_LINE.fullmatch(line) or _ROUTINE_LOG.match(line)
        is_first = not prose and not pasted
        if words and (is_first or not is_noise):
            (pasted if in_fence or line.startswith(_CODE_START) else prose).append(_URL.sub(" ", line))
    return prose, list(dict.fromkeys(pasted))


def _title(prose: list[str], traces: tuple[Trace, ...]) -> str:
    """The first words that are no formality."""
    telling = (line for line in prose if set(meaningful_terms(line)) - _FORMALITIES and "call last" not in line)
    line = next(telling, traces[0].message if traces else " ".join(prose))
    return " ".join(line.split()[:TITLE_WORDS])


def _names(title: str, prose: str, pasted: str) -> dict[str, float]:
    """In a title any word may be a name. Elsewhere it must be written as code."""
    weights = {word: 2.0 for word in _NAME.findall(title) if word.lower() not in STOP_WORDS}
    for text, weight in ((prose, 1.0), (pasted, 0.5)):
        found = _NAME.findall(" ".join(_IN_BACKTICKS.findall(text)))
        found += [name for dot, name, call in _NAME_IN_USE.findall(text) if dot or call or _NO_PLAIN_WORD.search(name)]
        for name in dict.fromkeys(found):
            weights[name] = weights.get(name, 0) + weight
    return dict(list(weights.items())[:MOST_NAMES])
