"""The modules and functions that a test replaces. In doubt, a name counts as replaced. No I/O."""

import posixpath
import re

_SIGNS = frozenset(
    {"patch", "setattr", "mock", "Mock", "MagicMock", "AsyncMock", "vi", "jest", "sinon", "td", "spyOn", "stub"}
    | {"esmock", "proxyquire", "rewire"}
)
_CALL = re.compile(
    r"""\b(?: patch(?:\.object|\.multiple)? | setattr | (?:do|unstable_)?[mM]ock(?:Module|\.module|\.method|\.getter)?
         | spyOn | stub | replaceProperty | (?:sinon|td)\.replace\w* | esmock | proxyquire | rewire
    )\( (?P<arguments> (?:[^()]|\([^()]{0,200}\)){0,300} )""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(r"\.(\w+) = (?:(?:vi|jest|mock)\.fn|(?:\w+\.)*\w*Mock|sinon\.stub)\(")
_STRING = re.compile(r"""["'`]([^"'`\s]+)["'`]""")
_KEYWORD = re.compile(r"(\w+)=")


def mocked_in(text: str, words: set[str]) -> frozenset[str]:
    """The last name of each, as `module_name` gives it. The text's `words` spare most files the search."""
    if _SIGNS.isdisjoint(words):
        return frozenset()
    names = set(_ASSIGNMENT.findall(text))
    for call in _CALL.finditer(text):
        targets = _STRING.findall(call["arguments"])
        if call[0].startswith(("patch", "setattr")):
            names.update(target.rpartition(".")[2] for target in targets[:1])
            names.update(_KEYWORD.findall(call["arguments"]) if call[0].startswith("patch.multiple") else ())
        else:
            names.update(map(module_name, targets))
    return frozenset(names)


def module_name(path: str) -> str:
    """``cart`` for ``src/cart.ts``, ``@/cart`` and ``cart/index.js``."""
    folder, name = posixpath.split(path.rstrip("/"))
    stem = name.partition(".")[0]
    return posixpath.basename(folder) if stem in ("index", "__init__") else stem
