"""The code in a Svelte file: its scripts, and the components and everything in braces in its markup."""

import re
from collections.abc import Iterator

from vagus.plugins.code.languages.components import markup

_PART = re.compile(
    markup.RAW + r"|<(?P<tag>[A-Za-z][\w.:-]*+)|\suse:(?P<action>[\w$.]++)|(?P<event>\son:?[\w|]++=\"?)?(?P<brace>\{)",
    re.DOTALL,
)
_BRACE_OR_STRING = re.compile(r"""[{}]|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'""")
_KEYWORD = re.compile(r"[ \t]*(:else if\b|[#:@/]\w+|\.\.\.|)")
#: What follows a block's expression, as in ``{#each lines as line}``.
_BINDING = re.compile(r"\s(?:as|then|catch)\b.*", re.DOTALL)


def extract(text: str) -> str:
    return markup.on_their_lines(text, _pieces(text))


def _pieces(text: str) -> Iterator[markup.Piece]:
    position = 0
    while part := _PART.search(text, position):
        position = part.end()
        if part["tag"]:
            yield part.start(), markup.component(part["tag"])
        elif part["action"]:
            yield part.start("action"), markup.handler(part["action"])
        elif part["brace"]:
            position = _closing_brace(text, position)
            inside = text[part.end() : position]
            yield part.end(), markup.handler(inside) if part["event"] else _tag(inside)
        else:
            yield from markup.script(part)


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for found in _BRACE_OR_STRING.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if depth == 0:
            return found.start()
    return len(text)


def _tag(inside: str) -> str:
    _, keyword, expression = _KEYWORD.split(inside, maxsplit=1)
    if keyword in ("#if", ":else if"):
        return markup.condition(expression)
    if keyword in ("#each", "#await"):
        return markup.condition(_BINDING.sub("", expression))
    is_value = keyword in ("", "...", "#key") or keyword.startswith("@")
    return markup.value(expression) if is_value else ""
