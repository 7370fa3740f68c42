"""What a shell command's own text says about the files that it may write."""

import re

from vagus.plugins.toolkit.formats.shell import MAX_COMMAND, steps_of

#: Enough for any command line. The rest of a longer one is a script or a file's contents.
READ_CHARS = 8000

_READER = re.compile(
    r"""(?:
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
    if len(command) > MAX_COMMAND or "$(" in command or "`" in command:
        return False
    steps = steps_of(command)
    if not steps or any(output != "/dev/null" for step in steps for output in step.outputs):
        return False
    return all(_READER.match(" ".join(words)) for step in steps for words in step.programs)


def possible_paths(command: str) -> list[str]:
    """The words and quoted texts that could be files' names, also inside an inline script."""
    text = command[:READ_CHARS]
    words = [word.replace("\\ ", " ") for word in _WORD.findall(text)]
    quoted = [path for _, path in _QUOTED_PATH.findall(text)]
    return [name for name in dict.fromkeys([*words, *quoted]) if not name.startswith("-") and "\0" not in name]
