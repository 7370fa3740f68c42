"""The names, labels and selectors that tell which control runs a line. No I/O of its own."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from vagus.plugins.check.route_map.pages.sources import STYLES, Source, Sources
from vagus.plugins.check.route_map.pages.units import tree_of
from vagus.plugins.check.shared.selectors import selectors_at
from vagus.plugins.check.shared.syntax import COMPONENTS, first_line, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

#: How many uses of a name are looked at, and how far a function is followed to its callers in the same file.
MOST_USES = 4
DEEPEST = 2

#: The attributes that tell nothing of a control, and a template's tags.
_NOISE = re.compile(
    r"(?<=[\s(])(?!(?:id|name|title|label|aria-label|placeholder|value|href|to|form|alt|data-(?!slot)[\w-]+|\w*Text)=)"
    r"""(?!on|v-on)[a-zA-Z][\w-]*=(?:"[^"]*"|'[^']*')|className=\{[^{}]*\}|\{%.*?%\}|console\.\w+\(.*"""
)
_LABEL = re.compile(
    r""""([^"\n]{2,60})"|'([^'\n]{2,60})'|`([^`$\n]{2,60})[`$]|(?<![=-])>\s*([^<>{}();=]{2,60}?)\s*[<{]"""
)
_TRIGGER = re.compile(r"<(\w*(?:Trigger|Title|MenuItem))\b.{0,500}?</\1>", re.S)
_DIALOG = re.compile(r"""<(?:dialog\b|\w+\b(?=[^<>]*["' ](?:modal|dialog)["' ]))[^<>]*\bid=["']([\w-]+)""")
_SAYS_NOTHING = frozenset({"click", "DOMContentLoaded", "use strict", "use client", "true", "false", "default"})
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_TESTS = {"if_statement": "condition", "ternary_expression": "condition", "switch_case": "value"}
_ELEMENTS = ("jsx_element", "jsx_self_closing_element")


def words_at(source: Source, line: int) -> list[str]:
    """The most telling first."""
    if line not in source.words:
        found = _in_script(source, line, 0) if source.is_a_script else _in_markup(source, line)
        source.words[line] = [word for word in dict.fromkeys(found) if word not in _SAYS_NOTHING]
    return source.words[line]


def words_of_setters(source: Source, line: int, sources: Sources) -> Iterator[str]:
    """For a line in ``<Dialog open={open === "edit"}>``, those of the controls nearby that call ``setOpen("edit")``."""
    may_test = source.is_a_script and source.path.endswith("x") and "===" in source.text
    tags = [node for node in _around(source, line) if node.type in _ELEMENTS] if may_test else []
    folder = posixpath.dirname(source.path)
    for tag in tags[:1]:
        is_conditional = tag.parent is not None and tag.parent.type == "binary_expression"
        test = text_of(tag.parent if is_conditional else tag.child_by_field_name("open_tag") or tag)[:300]
        for state in re.findall(r"""=== (["'][\w-]+["'])""", test)[:1]:
            for user in (one for one in sources.holding(f"({state})") if one.path.startswith(folder)):
                if setting := re.search(rf"\bset\w+\({state}\)", user.text):
                    yield from words_at(user, user.text.count("\n", 0, setting.start()) + 1)


def uses_of(name: str, text: str, first: int = 1, last: int | None = None) -> list[int]:
    """The first few lines that use a name."""
    whole = re.compile(rf"(?<![\w$/]){re.escape(name)}(?![\w$])")
    lines = enumerate(text.split("\n")[first - 1 : last], first)
    found = (number for number, line in lines if name in line and whole.search(line) and "import " not in line)
    return list(itertools.islice(found, MOST_USES))


def function_at(source: Source, line: int) -> str:
    """The name of the innermost function that has one."""
    return next(filter(None, map(_name_of, _around(source, line))), "") if source.is_a_script else ""


def _in_script(source: Source, line: int, depth: int) -> Iterator[str]:
    nodes, names = _around(source, line), []
    if len(nodes) < 2 and source.path.endswith(COMPONENTS):
        yield from _in_markup(source, line)
    elements = [node for node in nodes if node.type in _ELEMENTS][:2]
    for inner, node in itertools.pairwise(nodes):
        if name := _name_of(inner):
            names.append((name, first_line(inner)))
            yield name
        if inner in elements:
            yield from _labels_in(text_of(inner)[:600] if inner == elements[0] else text_of(inner.named_children[0]))
        if node.type in _TESTS:
            test = text_of(node.child_by_field_name(_TESTS[node.type]))
            yield from _labels_in(test)
            if variable := re.fullmatch(r"\(([\w$]+)\)", test):
                yield from _selectors_of(variable[1], source.text, first_line(node))
        elif node.type == "binary_expression" and inner != node.named_children[0]:
            yield from _labels_in(text_of(node.named_children[0])[:200])
        elif inner.type in _FUNCTIONS or inner == nodes[0]:
            yield from _wiring_of(inner, source.text)
    yield from _labels_in("".join(source.text.split("\n", line)[line - 1 : line])[:300])
    for name, start in names[:1] if depth < DEEPEST else ():
        for use in uses_of(name, source.text):
            yield from _in_script(source, use, depth + 1) if use != start else ()
    if not depth and len(nodes) > 1 and source.path.endswith("x"):
        yield from (word for found in _TRIGGER.finditer(text_of(nodes[-2])) for word in _labels_in(found[0]))


def _wiring_of(function: "Node", text: str) -> Iterator[str]:
    """Of one that is given to a call, as in ``button.addEventListener("click", f)``, or is set as a handler."""
    holder = function.parent
    if holder and holder.type == "arguments":
        holder = holder.parent
    if holder is None or holder.type not in ("call_expression", "assignment_expression"):
        return
    target = text_of(holder.named_children[0])[-200:]
    given = [text_of(one) for one in parts_of(holder.child_by_field_name("arguments")) if one.type == "string"]
    yield from _labels_in(" ".join([target, *given]))
    if variable := re.fullmatch(r"(?:this\.)?([\w$]+)\??\.\w+", target):
        yield from _selectors_of(variable[1], text, first_line(holder))
    yield from re.findall(r"""closest\(["'](.+?)["']\)[^;]*;?\s*if \(!""", text_of(function)[:300])


def _selectors_of(variable: str, text: str, line: int) -> Iterator[str]:
    """Of the element that a variable was last set to before a line."""
    before = "\n".join(text.split("\n", line)[:line])
    assigned = re.findall(rf"{re.escape(variable)}\s*=\s*([^;\n]*(?:[sS]elector|ById|closest|\$\()[^;\n]*)", before)
    return _labels_in("".join(assigned[-1:]))


def _around(source: Source, line: int) -> list["Node"]:
    """From the largest node that starts a line, outwards."""
    lines = source.text.split("\n", line)
    written = lines[line - 1] if 0 < line <= len(lines) else ""
    point = max(line - 1, 0), len(written) - len(written.lstrip())
    node = tree_of(source.path, source.text).named_descendant_for_point_range(point, point)
    nodes = []
    while node is not None:
        nodes.append(node)
        node = node.parent
    return nodes


def _name_of(node: "Node") -> str:
    if node.type in ("function_declaration", "method_definition", "class_declaration"):
        return text_of(node.child_by_field_name("name"))
    value = node.child_by_field_name("value") if node.type in ("variable_declarator", "pair") else None
    if value is None or (value.type not in _FUNCTIONS and not re.match(r"(?:React\.)?use[A-Z].*\n", text_of(value))):
        return ""
    name = node.named_children[0]
    return text_of(name) if name.type in ("identifier", "property_identifier") else ""


def _in_markup(source: Source, line: int) -> Iterator[str]:
    lines = source.text.split("\n")
    before, rest = "\n".join(lines[: line - 1]), "\n".join(lines[line - 1 : line + 80])
    if source.path.endswith(STYLES):
        yield from selectors_at(lines, line)
        return
    tag = re.search(r"<\w[^<>]*$", before[-400:])
    own = (tag[0] if tag else "") + rest
    yield from _labels_in(re.split(r"</|/>", own[:400])[0] + "<")
    if own.lstrip().startswith("<form"):
        buttons = re.findall(r"""<button\b.*?</|<input\b[^>]*["']submit["'][^>]*>""", own.partition("</form")[0], re.S)
        yield from (word for button in buttons for word in _labels_in(button))
    yield from (f"#{name}" for name in _DIALOG.findall(before)[-1:])


def _labels_in(code: str) -> Iterator[str]:
    for found in _LABEL.finditer(_NOISE.sub("", code)):
        label = " ".join(found[found.lastindex or 0].split())
        if re.search(r"[^\W\d]{2}", label) and not re.search(r"[<>{}]|://|=$", label):
            yield label
