"""Source text as syntax trees. Everything here may be called from any thread."""

import functools
from typing import TYPE_CHECKING

from vagus import Refused
from vagus.bus.topics.sentences import say
from vagus.languages import Language

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node

#: tree-sitter finds a node's parent from the root down, so the time grows with the square of the depth.
#: Code that people write stays under a tenth of this.
DEEPEST_TREE = 1000
TOO_DEEP = say("unparsed.too_deep", "its syntax nests more than {0} levels deep", f"{DEEPEST_TREE:,}")


class TooDeep(Refused):
    """The text nests deeper than `DEEPEST_TREE`."""


@functools.cache
def grammar(language: Language) -> "tree_sitter.Language":
    import tree_sitter

    return tree_sitter.Language(language.grammar())


def parse(language: Language, text: str) -> "Node":
    """The root of a text's tree. A syntax error gives error nodes, and only `TooDeep` is raised."""
    from tree_sitter import Parser

    code = language.extract(text) if language.extract else text
    root = Parser(grammar(language)).parse(code.encode(errors="replace")).root_node
    level = [root]
    for levels_left in range(DEEPEST_TREE, 0, -1):
        level = [child for node in level if node.descendant_count > levels_left for child in node.named_children]
        if not level:
            return root
    raise TooDeep(TOO_DEEP)


def text_of(node: "Node | None") -> str:
    """The source of a node, or nothing for no node."""
    return (node.text or b"").decode(errors="replace") if node is not None else ""
