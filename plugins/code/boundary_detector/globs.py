"""Globs as people write them in rule files: .gitignore's syntax, with ``{a,b}`` alternatives as well."""

import functools
import re
from fnmatch import translate

from vagus.bus.topics.sentences import say

#: Each pair of braces multiplies the alternatives; no real rule comes near this.
MAX_ALTERNATIVES = 256

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")

#: A glob's parts between slashes. None stands for ``**``.
_Parts = tuple[re.Pattern[str] | None, ...]


class Glob:
    """Matches a path, or any folder above it. Without a slash before its end, it matches at any depth.

    Matching goes part by part. One regular expression for the whole, as pathspec builds, can take minutes on a
    pattern such as ``*a*a*a*a*a*a*b``, and anyone may have written the repository's rules.
    """

    def __init__(self, pattern: str) -> None:
        self._alternatives = [_parts(alternative) for alternative in _expand_braces(pattern)]

    def matches(self, path: str) -> bool:
        """``path`` is relative, with forward slashes; a folder's ends in one."""
        names = path.split("/")
        return any(_matches(parts, names) for parts in self._alternatives)


def _expand_braces(pattern: str) -> list[str]:
    done: list[str] = []
    waiting = [pattern]
    while waiting:
        text = waiting.pop()
        if found := _BRACES.search(text):
            waiting += [text[: found.start()] + choice.strip() + text[found.end() :] for choice in found[1].split(",")]
        else:
            done.append(text)
        if len(done) + len(waiting) > MAX_ALTERNATIVES:
            raise ValueError(say("boundaries.alternatives", "it has more than {0} alternatives", MAX_ALTERNATIVES))
    return done


def _parts(pattern: str) -> _Parts:
    anchored = "/" in pattern.rstrip("/")
    names = [name for name in pattern.split("/") if name not in ("", ".")]
    if names[-1:] == ["**"]:
        names[-1] = "*"
    elif pattern.endswith("/"):
        names.append("*")
    return tuple(None if name == "**" else _compile(name) for name in (names if anchored else ["**", *names]))


@functools.lru_cache(maxsize=4096)
def _compile(name: str) -> re.Pattern[str]:
    # A name also matches itself, so that a route such as app/[id]/ needs no escaping.
    return re.compile(rf"{re.escape(name)}\Z|{translate(name.replace('[^', '[!'))}")


def _matches(parts: _Parts, names: list[str]) -> bool:
    reached = [0]
    for part in parts:
        if part is None:
            reached = list(range(reached[0], len(names)))
        else:
            reached = [at + 1 for at in reached if at < len(names) and part.match(names[at])]
        if not reached:
            return False
    return True
