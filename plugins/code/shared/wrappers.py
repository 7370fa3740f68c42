"""Finds the function inside an expression such as ``memo(Row)`` or ``useCallback(() => save(), [])``."""

import re
from typing import TYPE_CHECKING, NamedTuple

from vagus.languages import Language
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

#: Calls that are known to give a function which calls their argument.
_WRAPS = re.compile(
    r"memo|memoize\w*|forwardRef|observer|connect|styled|useCallback|useEvent\w*|useEffectEvent|useMemoizedFn"
    r"|(?:use)?(?:[dD]ebounce|[tT]hrottle)\w*|once|curry\w*|promisify|bind|with[A-Z]\w*"
    r"|partial|partialmethod|wraps|cache|lru_cache|staticmethod|classmethod|(?:async)?contextmanager"
    r"|HandlerFunc|Once(?:Func|Values?)|(?:Box|Rc|Arc)::new"
)
#: Calls that take a function but give something else: a way to cancel it, or what it returns.
_TAKES_CALLBACK = re.compile(
    r"(?i:.*(?:subscribe|listen|watch|register|effect).*|on|autorun|reaction|set_?(?:timeout|interval))|on[A-Z_].*"
    r"|useMemo|useSelector|useStore|useContext|computed|lazy|find|get|reduce"
)


class Wrapped(NamedTuple):
    """A function, or an expression that may name one. ``is_sure`` is false inside a wrapper that we do not know."""

    node: "Node"
    is_sure: bool


def unwrap(language: Language, node: "Node | None") -> Wrapped | None:
    """What calling the value of ``node`` would call."""
    is_sure = True
    while node is not None:
        if node.type in language.wrappers or node.type in language.casts:
            node = next((child for child in node.named_children if not child.is_extra), None)
        elif node.type in language.calls:
            receiver, name = _callee(language, node)
            is_known = bool(_WRAPS.fullmatch(name) or (name == "new" and _WRAPS.fullmatch(f"{text_of(receiver)}::new")))
            if not is_known and _TAKES_CALLBACK.fullmatch(name):
                return None
            is_sure = is_sure and is_known
            node = receiver if name == "bind" and receiver else _argument(language, node, is_known)
        else:
            return Wrapped(node, is_sure)
    return None


def is_function(language: Language, node: "Node") -> bool:
    return node.type in language.functions or node.type in language.lambdas


def _callee(language: Language, call: "Node") -> tuple["Node | None", str]:
    """The receiver and the name. For ``connect(state)(Cart)`` the name is ``connect``."""
    callee: Node | None = call
    while callee is not None and callee.type not in language.members and callee.type not in language.names:
        callee = callee.child_by_field_name("function")
    if callee is None or callee.type in language.names:
        return None, text_of(callee)
    receiver, name = map(callee.child_by_field_name, language.members[callee.type])
    return receiver, text_of(name)


def _argument(language: Language, call: "Node", is_known: bool) -> "Node | None":
    holder = call.child_by_field_name("arguments")
    given = [node for node in holder.named_children if not node.is_extra] if holder else []
    written_here = [] if is_known else [node for node in given if is_function(language, node)]
    return next(iter(written_here or given), None)
