"""The definitions at which the search for an edit's dependents begins."""

import posixpath
import re
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path

from vagus.bus.topics.dependents import Edit
from vagus.plugins.code.code_index import store as tables
from vagus.plugins.code.code_index import symbols
from vagus.plugins.code.code_index.symbols import Row
from vagus.plugins.code.shared.chains import FUNCTIONS, MODULE
from vagus.plugins.toolkit.search.ranking import terms_by_line
from vagus.plugins.toolkit.source.files import read_source

#: So many files are read to see whether they name a file, or a name that is gone.
MOST_READ = 40
RUNNABLE = FUNCTIONS | {"property"}


def around(definitions: list[Row], lines: tuple[int, ...]) -> tuple[list[Row], list[int]]:
    """The innermost definitions around some lines, and those of the lines that lie in no function."""
    innermost: dict[int, Row] = {}
    in_a_function: set[int] = set()
    for row in sorted(definitions, key=lambda row: row.line - row.end_line):
        span = range(row.line, row.end_line + 1)
        is_local_value = row.kind not in RUNNABLE and row.line in in_a_function
        if row.key != MODULE and not is_local_value:
            innermost.update(dict.fromkeys(span, row))
        if row.kind in RUNNABLE:
            in_a_function.update(span)
    changed = dict.fromkeys(innermost[line] for line in lines if line in innermost)
    return list(changed), [line for line in lines if line not in in_a_function]


def using_what_is_gone(db: sqlite3.Connection, edit: Edit, importers: Mapping[str, int]) -> Iterator[Row]:
    """No edge leads to a name that was removed, so it is looked for in the nearest importers."""
    if not edit.removed:
        return
    removed = set(edit.removed)
    select = "SELECT id, names FROM files JOIN needs ON file = id WHERE path = ?"
    for path in list(importers)[: 5 * MOST_READ]:
        file, needs = db.execute(select, (path,)).fetchone() or (0, "")
        if not removed.isdisjoint(needs.split("\t")):
            sites = (
                site for site in tables.sites_of(db, file) if not removed.isdisjoint(re.split("[\t=]", site.chain))
            )
            owners = dict.fromkeys(tables.symbol_id(file, site.owner) for site in sites)
            yield from filter(None, (symbols.by_id(db, owner) for owner in owners))


def naming(db: sqlite3.Connection, root: Path, path: str) -> Iterator[Row]:
    """The code that names a file such as a template, or names another such file that does."""
    for user, lines in _lines_naming(db, root, path):
        if definitions := symbols.in_file(db, user):
            yield from _at(definitions, lines)
        elif posixpath.splitext(user)[1] == posixpath.splitext(path)[1]:
            for further, further_lines in _lines_naming(db, root, user):
                yield from _at(symbols.in_file(db, further), further_lines)


def _at(definitions: list[Row], lines: tuple[int, ...]) -> list[Row]:
    return around(definitions, lines)[0] or [row for row in definitions if row.key == MODULE]


def _lines_naming(db: sqlite3.Connection, root: Path, path: str) -> Iterator[tuple[str, tuple[int, ...]]]:
    name = posixpath.basename(path)
    terms = " ".join(terms_by_line(name).split())
    if not terms:
        return
    select = (
        "SELECT path FROM files WHERE role != 'doc' AND path != ?"
        f" AND id IN (SELECT rowid FROM words WHERE body MATCH ?) ORDER BY language IS NULL, path LIMIT {MOST_READ}"
    )
    escaped = re.escape(name)
    mention = re.compile(rf"""["'/]{escaped}["'?]|/{escaped}`|go:embed .*\b{escaped}""")  # not in a comment's prose
    for (user,) in db.execute(select, (path, f'"{terms}"')).fetchall():
        lines = enumerate((read_source(root / user) or "").split("\n"), 1)
        if found := tuple(number for number, line in lines if name in line and mention.search(line)):
            yield user, found
