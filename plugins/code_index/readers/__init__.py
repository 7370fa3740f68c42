"""Reads definitions, imports, calls and mentions from a syntax tree. One reader for each family of languages."""

from vagus.plugins.code_index.readers.go import GoReader
from vagus.plugins.code_index.readers.java import JavaReader
from vagus.plugins.code_index.readers.javascript import JavaScriptReader
from vagus.plugins.code_index.readers.python import PythonReader
from vagus.plugins.code_index.readers.reader import Reader
from vagus.plugins.code_index.readers.rust import RustReader
from vagus.plugins.toolkit.source.syntax import language_of, parse

_READERS: dict[str, type[Reader]] = {"python": PythonReader, "go": GoReader, "rust": RustReader, "java": JavaReader}


def read_code(path: str, text: str) -> Reader | None:
    """A reader that has been through the text, or None if its language has no parser."""
    language = language_of(path)
    if language is None:
        return None
    reader = _READERS.get(language, JavaScriptReader)(path)
    reader.read(parse(text.encode(errors="replace"), language).root_node)
    return reader
