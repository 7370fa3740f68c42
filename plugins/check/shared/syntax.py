"""Syntax trees of Python, JavaScript and TypeScript, and the scripts inside components. No I/O.

The check must work with the code index switched off, so it parses for itself.
"""

import functools
import re
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

PYTHON = (".py",)
COMPONENTS = (".svelte", ".vue", ".astro")
JAVASCRIPT = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", *COMPONENTS)

_SCRIPT = re.compile(r"""\A---\s*?\n(.*?)^---|<script\b(?:"[^"]*"|'[^']*'|[^>"'])*+>(.*?)</script>""", re.S | re.M)


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


def parse(path: str, text: str) -> "Node":
    """The root of a file's tree. Of a component, only the scripts are parsed, each on its own lines."""
    from tree_sitter import Parser

    suffix = suffix_of(path)
    code = scripts_of(text) if suffix in COMPONENTS else text
    return Parser(_grammar(suffix)).parse(code.encode(errors="replace")).root_node


def scripts_of(component: str) -> str:
    pieces, end = [], 0
    for found in _SCRIPT.finditer(component):
        group = found.lastindex or 0
        pieces += [blanked(component[end : found.start(group)]), found[group]]
        end = found.end(group)
    return "".join([*pieces, blanked(component[end:])])


def markup_of(component: str) -> str:
    """Without its scripts and styles, and with every line at its number."""
    markup = _SCRIPT.sub(lambda found: blanked(found[0]), component)
    return re.sub(r"<style\b.*?</style>", lambda found: blanked(found[0]), markup, flags=re.S)


def blanked(text: str) -> str:
    return "\n" * text.count("\n")


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def parts_of(node: "Node | None") -> "list[Node]":
    return [child for child in node.named_children if child.type != "comment"] if node else []


def first_line(node: "Node") -> int:
    return node.start_point[0] + 1


def last_line(node: "Node") -> int:
    return node.end_point[0] + 1


@functools.cache
def _grammar(suffix: str) -> "Language":
    import tree_sitter_javascript
    import tree_sitter_python
    import tree_sitter_typescript
    from tree_sitter import Language

    if suffix in PYTHON:
        return Language(tree_sitter_python.language())
    if suffix == ".tsx":
        return Language(tree_sitter_typescript.language_tsx())
    if suffix in (".ts", ".mts", ".cts", *COMPONENTS):
        return Language(tree_sitter_typescript.language_typescript())
    return Language(tree_sitter_javascript.language())
