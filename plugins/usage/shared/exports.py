"""Rows as CSV or NDJSON."""

import csv
import io
from collections.abc import Mapping, Sequence

from vagus import codec
from vagus.text import harmless

MIME_TYPES = {"json": "application/json", "csv": "text/csv", "ndjson": "application/x-ndjson"}

_FORMULA_STARTS = tuple("=+-@\t\r\n＝＋－＠")


def as_csv(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def as_ndjson(rows: Sequence[Mapping[str, object]]) -> str:
    return "".join(f"{harmless(codec.encode(row).decode())}\n" for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return harmless(codec.encode(value).decode())
    if not isinstance(value, str):
        return value
    # A spreadsheet would run such a cell as a formula. The quote makes it text.
    is_formula = value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)
    return ("'" if is_formula else "") + harmless(value.replace("\r", " "))
