"""What a shell command's own text says about the files that it may write."""

import re

#: Enough for any command line. The rest of a longer one is a script or a file's contents.
READ_CHARS = 8000

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""")
_HARMLESS_REDIRECT = re.compile(r"\d?>&\d|[\d&]?>\s*/dev/null")
_SEPARATOR = re.compile(r"[|&;\n]+")
_READER = re.compile(
    r"""\s*(?:
        (?:cat|cd|cut|date|df|diff|du|echo|file|grep|head|jq|less|ls|nl|printf|ps|pwd|rg|sleep|stat|tail|tr|tree|true
          |uniq|wc|which)
        | git\s+(?:add|blame|branch|diff|fetch|grep|log|ls-files|push|remote|rev-parse|show|status)
        | sed(?!.*\s(?:-\w*i|--in-place))
        | find(?!.*\s-(?:exec|delete|ok|fprint))
        | curl(?!.*\s(?:-\w*[oO]|--output|--remote-name))
    )(?:\s|$)""",
    re.VERBOSE,
)
_WORD = re.compile(r"""(?:[^\s'"\\<>|&;(),=]|\\.)+""")
_QUOTED_PATH = re.compile(r"""(?=(['"])([^'"\n]{1,300})\1)""")


def only_reads(command: str) -> bool:
    """True if every part is known to write nothing, so that a change made meanwhile is somebody else's."""
    if not command.strip() or len(command) > READ_CHARS or "$(" in command or "`" in command:
        return False
    bare = _HARMLESS_REDIRECT.sub(" ", _QUOTED.sub("''", command))
    return ">" not in bare and all(_READER.match(part) for part in _SEPARATOR.split(bare) if part.strip())


def possible_paths(command: str) -> list[str]:
    """The words and quoted texts that could be files' names, also inside an inline script."""
    text = command[:READ_CHARS]
    words = [word.replace("\\ ", " ") for word in _WORD.findall(text)]
    quoted = [path for _, path in _QUOTED_PATH.findall(text)]
    return [name for name in dict.fromkeys([*words, *quoted]) if not name.startswith("-") and "\0" not in name]
