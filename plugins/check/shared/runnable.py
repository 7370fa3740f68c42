"""Which lines of a file can run. A change to any other needs no check. No I/O."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from vagus.plugins.check.shared import syntax

if TYPE_CHECKING:
    from tree_sitter import Node

_ONLY_TYPES = re.compile(r"\.(?:d\.[cm]?ts|pyi)$")
_TEMPLATE = re.compile(r"\.(?:html?|jinja2?|j2|njk|ejs|hbs|erb|twig|heex|cshtml|blade\.php)$")
_HTML_COMMENT = r"<!--.*?-->"
_TEMPLATE_COMMENT = re.compile(
    r"\{#(?!if\b|each\b).*?#\}|\{%-?\s*comment\b.*?endcomment\s*-?%\}|\{\{!--.*?--\}\}|\{\{!.*?\}\}|\{\{--.*?--\}\}"
    r"|<%#.*?%>|<%!--.*?--%>|@\*.*?\*@",
    re.S,
)
#: A server evaluates these inside an HTML comment too.
_TEMPLATE_CODE = re.compile(r"\{[{%]|<%|<\?")
_BARE_TAG = re.compile(r"""\s*</?template(?:\s+lang=["']\w+["'])?>\s*""")
#: Operators are left out of this, since one that stands alone on a line still computes.
_PUNCTUATION = re.compile(r"[\s()\[\]{},;:]*|\s*(?:/?>|</?>)[\s),;]*")

_HASH_COMMENTS = (".rb", ".ex", ".exs", ".sh", ".pl", ".r", ".yaml", ".yml", ".toml", ".ini", ".php")
_DASH_COMMENTS = (".sql", ".lua", ".hs")
_STRING = r""""{3}.*?"{3}|`[^`]*`|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_SLASH_COMMENT = re.compile(rf"{_STRING}|(?P<comment>(?:^|(?<=\s))(?://[^\n]*|/\*.*?\*/))", re.S)
#: These look like comments, and tell the compiler something.
_DIRECTIVE = re.compile(r"#\[|//go:")

_NEVER_RUN = {
    "comment",
    "type_alias_declaration",
    "interface_declaration",
    "ambient_declaration",
    "function_signature",
    "method_signature",
    "abstract_method_signature",
    "index_signature",
}
#: Only in TypeScript. Python evaluates its annotations, and frameworks act on them.
_TYPES = {"type_annotation", "type_arguments", "type_parameters"}
_TYPE_IMPORT = re.compile(rb"(?:import|export)\s+type\s+(?!from\s+['\"])[\w{*]")


def runnable_lines(path: str, text: str, lines: Iterable[int]) -> tuple[int, ...]:
    """Those of the lines, counted from 1, that can run."""
    if _ONLY_TYPES.search(path):
        return ()
    suffix = syntax.suffix_of(path)
    if suffix in syntax.COMPONENTS:
        markup = _without(_HTML_COMMENT, syntax.markup_of(text))
        running = _parsed(path, text) | _filled(markup, _BARE_TAG)
    elif suffix in syntax.PYTHON + syntax.JAVASCRIPT:
        running = _parsed(path, text)
    elif _TEMPLATE.search(path):
        running = _filled(without_template_comments(text))
    else:
        running = _filled(_without_plain_comments(suffix, text))
    return tuple(line for line in lines if line in running)


def _parsed(path: str, text: str) -> set[int]:
    is_python, suffix = path.endswith(syntax.PYTHON), syntax.suffix_of(path)
    code = bytearray((syntax.scripts_of(text) if suffix in syntax.COMPONENTS else text).encode(errors="replace"))
    root = syntax.parse(path, text)
    waiting, in_strings = [root], set[int]()
    while waiting:
        node = waiting.pop()
        # What does not parse stops the whole file from loading, even in a type.
        if not node.has_error and (_is_idle_python(node) if is_python else _is_idle_script(node)):
            code[node.start_byte : node.end_byte] = re.sub(rb"[^\n]", b" ", node.text or b"")
        elif node.type in ("string", "template_string"):
            in_strings.update(range(syntax.first_line(node), syntax.last_line(node) + 1))
        else:
            waiting += node.named_children
    remaining = code.decode(errors="replace")
    # In a file that does not parse, a bracket may be the very fault.
    return _filled(remaining, None if root.has_error else _PUNCTUATION) | (in_strings & _filled(remaining))


def _is_idle_python(node: "Node") -> bool:
    if node.type == "expression_statement":
        return all(_is_plain_string(part) for part in node.named_children)
    if node.type == "block" and node.parent and node.parent.type == "if_statement":
        condition = syntax.text_of(node.parent.child_by_field_name("condition"))
        return re.fullmatch(r"(?:\w+\.)?TYPE_CHECKING", condition) is not None
    if node.type == "decorated_definition":
        return re.match(rb"@(?:\w+\.)?overload\b", node.text or b"") is not None
    return node.type == "comment"


def _is_plain_string(node: "Node") -> bool:
    return node.type == "string" and all(part.type != "interpolation" for part in node.named_children)


def _is_idle_script(node: "Node") -> bool:
    if node.type in ("import_statement", "export_statement"):
        declared = node.child_by_field_name("declaration")
        return bool(_TYPE_IMPORT.match(node.text or b"")) or (declared is not None and declared.type in _NEVER_RUN)
    if node.type == "import_specifier":
        return node.children[0].type == "type"
    return node.type in _NEVER_RUN or node.type in _TYPES


def without_template_comments(text: str) -> str:
    def drop(comment: re.Match[str]) -> str:
        return "\n".join(line if _TEMPLATE_CODE.search(line) else "" for line in comment[0].split("\n"))

    return re.sub(_HTML_COMMENT, drop, _without(_TEMPLATE_COMMENT.pattern, text), flags=re.S)


def _without_plain_comments(suffix: str, text: str) -> str:
    def drop(token: re.Match[str]) -> str:
        return syntax.blanked(token[0]) if token["comment"] and not _DIRECTIVE.match(token[0]) else token[0]

    if suffix in _HASH_COMMENTS:
        text = re.sub(r"(?m)^[ \t]*#(?![\[{]).*", "", text)
    if suffix in _DASH_COMMENTS:
        text = re.sub(r"(?m)^[ \t]*--.*", "", text)
    return _SLASH_COMMENT.sub(drop, text)


def _without(pattern: str, text: str) -> str:
    return re.sub(pattern, lambda found: syntax.blanked(found[0]), text, flags=re.S)


def _filled(text: str, but: re.Pattern[str] | None = None) -> set[int]:
    numbered = enumerate(text.split("\n"), 1)
    return {number for number, line in numbered if line.strip() and not (but and but.fullmatch(line))}
