"""Turns one file into everything that the index keeps of it. This is the costly part, and it runs in threads."""

import hashlib
from itertools import accumulate, pairwise
from pathlib import Path

import msgspec

from vagus.bus.topics.index import Role
from vagus.bus.topics.syntax import Definition, Interface, ParsedFile, Site
from vagus.plugins.code.shared.chains import MODULE, shown_name
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.repository.project_files import ProjectFile
from vagus.plugins.toolkit.search.ranking import terms_by_line
from vagus.plugins.toolkit.source.files import decode_source, mask_source, read_bytes

#: Past this a file is data or a bundle. It can still be found by its path.
LARGEST_FILE = 1024 * 1024
#: Nobody writes lines this long on average: the file is minified or encoded.
LONGEST_AVERAGE_LINE = 1000
#: A passage is a definition, or a piece of one, of at most about a screen.
PASSAGE_LINES = 40

_NO_WORDS = (".svg", ".map", ".lock")


class Passage(msgspec.Struct, array_like=True, gc=False):
    """Lines that search scores together. ``end`` is where their terms end in the file's body."""

    first_line: int
    last_line: int
    end: int
    symbol: str | None


class Document(msgspec.Struct, gc=False):
    """A file as it is now. ``body`` has a line of terms for each of its lines."""

    file: ProjectFile
    digest: bytes
    role: Role
    #: False for binary files, which are only remembered so as not to be read again.
    searchable: bool = False
    body: str = ""
    names: str = ""
    passages: list[Passage] = []
    interface: Interface | None = None
    sites: list[Site] = []


def read_document(root: Path, file: ProjectFile, parsed: ParsedFile, known_digest: bytes | None) -> Document | None:
    """Read a file. None if its content is the known one."""
    data = read_bytes(f"{root}/{file.path}", LARGEST_FILE + 1) or b""
    # If the file changed between the two readings, the parser's older digest has it read again.
    digest = parsed.digest or hashlib.sha1(b"unparsed " + data, usedforsecurity=False).digest()
    if digest == known_digest:
        return None
    document = Document(file, digest, role_of(file.path))
    text = decode_source(data)
    document.searchable = text is not None
    if text is None or len(data) > LARGEST_FILE or file.path.endswith(_NO_WORDS):
        return document
    if len(text) > LONGEST_AVERAGE_LINE * (text.count("\n") + 10):
        return document
    definitions: list[Definition] = []
    if parsed.links:
        document.interface, document.sites = parsed.links.interface, parsed.links.sites
        definitions = [one for one in document.interface.definitions.values() if one.key != MODULE]
    document.body = terms_by_line(mask_source(text))
    named = (one.key.rpartition(".")[2] for one in definitions if one.kind != "field")
    document.names = terms_by_line(" ".join(dict.fromkeys(named)))
    document.passages = _passages(document.body, text, definitions)
    return document


def _passages(body: str, text: str, definitions: list[Definition]) -> list[Passage]:
    """Cut a file where its definitions start, each with the comment above it."""
    ends = list(accumulate([len(line) + 1 for line in body.split("\n")]))
    lines = text.split("\n") if definitions else []
    starts: dict[int, str | None] = {1: None}
    enclosing: list[Definition] = []
    whole_until = 0
    for one in sorted(definitions, key=lambda one: (one.line, -one.end_line)):
        if one.line <= whole_until or one.kind == "field" or one.end_line > len(lines):
            continue
        first = one.line
        while first - 1 > whole_until and lines[first - 2].lstrip().startswith(("//", "/*", "*", "#", "@")):
            first -= 1
        while enclosing and enclosing[-1].end_line < one.line:
            enclosing.pop()
        starts[first] = shown_name(one.key)
        starts.setdefault(one.end_line + 1, shown_name(enclosing[-1].key) if enclosing else None)
        enclosing.append(one)
        whole = one.end_line - one.line < PASSAGE_LINES and one.kind != "class"
        whole_until = one.end_line if whole else one.line
    passages = []
    marks = [*sorted(line for line in starts if line <= len(ends)), len(ends) + 1]
    for start, stop in pairwise(marks):
        pieces = -(-(stop - start) // PASSAGE_LINES)
        for piece in range(pieces):
            first, last = start + (stop - start) * piece // pieces, start + (stop - start) * (piece + 1) // pieces - 1
            if ends[last - 1] - (ends[first - 2] if first > 1 else 0) > last - first + 1:  # It holds a word.
                passages.append(Passage(first, last, ends[last - 1], starts[start]))
    return passages
