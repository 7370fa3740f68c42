"""The uses of imports that lead nowhere, and the warning for an answer that one of them could change.

A use is filed under what it may be a use of: ``total`` for an imported name, ``.total`` for a member of one, and
``?cart`` (see `edges.modules`) for the default export of a file called cart.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from vagus.bus.topics.syntax import Site
from vagus.plugins.code.code_index.edges import modules
from vagus.plugins.code.code_index.edges.common_names import METHOD_NAMES
from vagus.plugins.code.code_index.edges.lookups import LostName
from vagus.plugins.code.code_index.store import as_list, symbol_id
from vagus.plugins.code.code_index.symbols import Row
from vagus.plugins.code.shared.chains import last_name, short_name
from vagus.plugins.code.shared.languages import MOST_NAMED
from vagus.text import counted, plain


class Use(NamedTuple):
    origin: int
    name: str
    calls: bool
    importer: str
    specifier: str


def uses(file: int, site: Site, lost: LostName) -> Iterator[Use]:
    imported = modules.unresolved(lost.specifier, is_ours=True) if lost.name == "default" else lost.name
    last = last_name(site.chain)
    is_a_member = last not in (lost.name, modules.stem(lost.specifier)) and last.lower() not in METHOD_NAMES
    for name in [imported, f".{last}"] if is_a_member else [imported]:
        yield Use(symbol_id(file, site.owner), name, site.arguments >= 0, lost.path, lost.specifier)


def warnings(
    db: sqlite3.Connection,
    called: Sequence[Row],
    calling: Sequence[Row],
    *,
    calls_only: bool,
    undefined: Sequence[str] = (),
) -> tuple[str, ...]:
    """For an answer that lists the users of ``called`` and what ``calling`` use, or finds no definition of a name."""
    names = {*undefined, *(name for row in called for name in _names_of(row))}
    select = (
        "SELECT specifier, min(importer), count(DISTINCT importer) FROM unresolved WHERE calls >= ?"
        " AND (name IN (SELECT value FROM json_each(?)) OR origin IN (SELECT value FROM json_each(?)))"
        " GROUP BY specifier ORDER BY specifier"
    )
    found = db.execute(select, (calls_only, as_list(names), as_list(row.id for row in calling))).fetchall()
    if not found:
        return ()
    named = [
        f"`{plain(specifier)}` in {plain(importer)}" + (f" and {counted(files - 1, 'other file')}" if files > 1 else "")
        for specifier, importer, files in found[:MOST_NAMED]
    ]
    more = f"; and {counted(len(found) - MOST_NAMED, 'other import')}" if len(found) > MOST_NAMED else ""
    return (f"Imports not resolved, so calls through them are missing or guessed: {'; '.join(named)}{more}.",)


def _names_of(row: Row) -> list[str]:
    name = short_name(row.key)
    return [f".{name}"] if "." in row.key else [name, f".{name}", modules.guessed_name(row.path, is_ours=True)]
