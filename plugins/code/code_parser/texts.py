"""The outline of a text that is not on disk, with a digest that ignores comments and spacing."""

import hashlib
from collections.abc import Iterator

from tree_sitter import Node

from vagus.bus.topics.syntax import TextOutline
from vagus.languages import Language
from vagus.plugins.code.code_parser.complexity import measure
from vagus.plugins.code.code_parser.nodes import find_nodes
from vagus.plugins.code.shared.syntax import TooDeep, parse
from vagus.plugins.toolkit.source.files import MAX_SOURCE_BYTES

#: Nodes whose children do not cover their text, and in which a space counts.
_VERBATIM = ("string", "regex", "heredoc")


def outline_text(language: Language, text: str) -> TextOutline:
    if len(text) > MAX_SOURCE_BYTES:
        return TextOutline()
    try:
        root = parse(language, text)
    except TooDeep:
        return TextOutline()
    digest = hashlib.sha256(b"\0".join(_tokens(root)))
    if language.extract:
        lines = zip(text.split("\n"), language.extract(text).split("\n"), strict=False)
        words_around_code = [word for given, kept in lines if given != kept for word in given.split()]
        digest.update(" ".join(words_around_code).encode(errors="replace"))
    outline = measure(language, find_nodes(language, root, for_usage=False))
    return TextOutline(outline.complexity, outline.functions, language.name, digest.hexdigest())


def _tokens(root: Node) -> Iterator[bytes]:
    """Each token, and before the tokens of a node how many children it has: indentation may be all that says so."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type == "jsx_text":
            yield b" ".join((node.text or b"").split())
        elif any(word in node.type for word in _VERBATIM) or (node.child_count == 0 and node != root):
            yield node.text or b""
        else:
            children = [child for child in node.children if child.is_error or not child.is_extra]
            yield b"%d" % len(children)
            waiting += reversed(children)
