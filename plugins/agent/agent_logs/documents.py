"""Reading a log that is one JSON document as if it had a record on each line. It blocks."""

import os
from io import BytesIO
from typing import Any, BinaryIO

from vagus import Refused, codec
from vagus.plugins.agent.agent_logs.finding import Formats
from vagus.text import decode_text

#: A document is decoded whole, which takes several times its size in memory.
MAX_DOCUMENT_BYTES = 256 * 1024 * 1024


def as_lines(file: BinaryIO, formats: Formats) -> BinaryIO:
    """Any other file is given back as it is."""
    if not file.name.lower().endswith(".json"):
        return file
    if os.fstat(file.fileno()).st_size > MAX_DOCUMENT_BYTES:
        raise OSError(0, f"it is over the limit of {MAX_DOCUMENT_BYTES // 2**20} MB for a .json file")
    file.seek(0)
    try:
        document = codec.decode(decode_text(file.read()), object)
    except Refused:  # it has lines after all, or is damaged
        return file
    split = (logs.records_in(document) for logs in formats.values() if isinstance(document, dict))
    records: list[Any] = next(filter(None, split), [document if isinstance(document, dict) else {"items": document}])
    return BytesIO(b"".join(codec.encode(record) + b"\n" for record in records))
