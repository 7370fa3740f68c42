"""Source text as syntax trees. Everything here may be called from any thread."""

import functools
from typing import TYPE_CHECKING

from vagus.languages import Language
from vagus.plugins.toolkit.source.files import decode_source as decode_source
from vagus.plugins.toolkit.source.files import read_bytes as read_bytes
from vagus.plugins.toolkit.source.files import read_source as read_source

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node


@functools.cache
def grammar(language: Language) -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(language.grammar())


def parse(language: Language, text: str) -> "Node":
    """The root of a text's tree. A syntax error gives error nodes, never an exception."""
    from tree_sitter import Parser

    code = language.extract(text) if language.extract else text
    return Parser(grammar(language)).parse(code.encode(errors="replace")).root_node


def text_of(node: "Node | None") -> str:
    """The source of a node, or nothing for no node."""
    return (node.text or b"").decode(errors="replace") if node is not None else ""
