"""A shell command line, taken apart far enough to tell which programs it runs. Nothing is expanded or run."""

import re
import shlex

from vagus import Value

#: What lies beyond is a script or a message given inline.
MAX_COMMAND = 4000

_HERE_DOCUMENT = re.compile(r"""<<-?\s*+(['"]?)(\w++)\1([^\n]*+)\n(.*?)(?:^\s*+\2$|\Z)""", re.DOTALL | re.MULTILINE)
#: What is in single quotes is matched only to be passed over.
_SUBSTITUTION = re.compile(r"'[^'\n]*+'|\$\(\(.{0,200}?\)\)|\$\(([^()]*+)\)|(?<!\\)`([^`]*+)`")
_MERGED_STREAMS = re.compile(r"(?<!\S)\d?>&\d|(?<=\|)&")
_STREAM_NUMBER = re.compile(r"(?<!\S)[12](?=>)")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_OPERATORS = "();<>|&\n"
_KEYWORDS = ("if", "then", "else", "elif", "fi", "while", "until", "do", "done", "{", "}", "!")


class Step(Value):
    """One pipeline, or a bare redirection. Each program is its words, without variables and redirections."""

    programs: tuple[tuple[str, ...], ...]
    #: What joins it to the next step: ``&&``, ``||``, ``&`` or ``;``.
    joiner: str = ";"
    #: The files to which its output is redirected.
    outputs: tuple[str, ...] = ()


def steps_of(command: str) -> list[Step]:
    """The pipelines of a command, in order."""
    steps: list[Step] = []
    programs: list[list[str]] = [[]]
    outputs: list[str] = []
    tokens = iter([*_tokens(command), ";"])
    for token in tokens:
        operator = token.strip("()\n") or ";"
        if not token or token.strip(_OPERATORS):
            if programs[-1] or not (_ASSIGNMENT.match(token) or token in _KEYWORDS):
                programs[-1].append(token)
        elif ">" in operator:
            outputs.append(next(tokens, ""))
        elif "<" in operator:
            next(tokens, None)
        elif operator == "|":
            programs.append([])
        elif any(programs) or outputs:
            steps.append(Step(tuple(tuple(words) for words in programs if words), operator, tuple(outputs)))
            programs, outputs = [[]], []
    return steps


def split_documents(command: str) -> tuple[str, str]:
    """The command without its here-documents, and their text."""
    text = command[: 16 * MAX_COMMAND].replace("\r\n", "\n")
    return _HERE_DOCUMENT.sub(r"\3", text), "\n".join(found[4] for found in _HERE_DOCUMENT.finditer(text))


def split_substitutions(command: str) -> tuple[str, list[str]]:
    """The command with a variable in place of each ``$(...)``, and the commands that those run."""
    inner: list[str] = []

    def take(found: re.Match[str]) -> str:
        inner.extend(filter(None, found.groups()))
        return found[0] if found[0].startswith("'") else "$_"

    return _SUBSTITUTION.sub(take, command), inner


def _tokens(command: str) -> list[str]:
    text = split_documents(command)[0][:MAX_COMMAND]
    text = _STREAM_NUMBER.sub("", _MERGED_STREAMS.sub("", text.replace("\\\n", " ")))
    lexer = shlex.shlex(re.sub(r"(?m)^\s*+#.*", "", text), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    tokens: list[str] = []
    try:
        tokens.extend(lexer)
    except ValueError:  # a quotation that never ends: the words before it still name the program
        return tokens
    return tokens
