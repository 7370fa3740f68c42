"""The code in a Vue file: its scripts, and its template's directives, interpolations and components."""

import re
from collections.abc import Iterator

from vagus.plugins.code.languages.components import markup

_PART = re.compile(
    markup.RAW + rf"|<(?P<tag>[A-Za-z][\w.:-]*+)(?P<attributes>{markup.ATTRIBUTES})|\{{\{{(?P<shown>.*?)(?:\}}\}}|\Z)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""(?P<name>[^\s="']++)(?:\s*+=\s*+(?P<quote>["'])(?P<value>.*?)(?P=quote))?""", re.DOTALL)
_LOOP_VARIABLES = re.compile(r"\A.*?\s(?:in|of)\s", re.DOTALL)
_STATEMENTS = re.compile(r";|\A\s*if\b")


def extract(text: str) -> str:
    return markup.on_their_lines(text, _pieces(text))


def _pieces(text: str) -> Iterator[markup.Piece]:
    for part in _PART.finditer(text):
        if part["tag"]:
            yield part.start(), markup.component(part["tag"])
            for attribute in _ATTRIBUTE.finditer(text, *part.span("attributes")):
                if attribute["value"]:
                    yield attribute.start("value"), _directive(attribute["name"], attribute["value"])
        elif part["shown"]:
            yield part.start(), markup.value(part["shown"])
        else:
            yield from markup.script(part)


def _directive(name: str, expression: str) -> str:
    if name in ("v-if", "v-else-if"):
        return markup.condition(expression)
    if name == "v-for":
        return markup.condition(_LOOP_VARIABLES.sub(lambda found: "\n" * found[0].count("\n"), expression))
    if name.startswith(("@", "v-on:")):
        return f";{{{expression}}};" if _STATEMENTS.search(expression) else markup.handler(expression)
    is_bound = name.startswith((":", "v-")) and not name.startswith("v-slot")
    return markup.value(expression) if is_bound else ""
