"""What stays the same about one bug from run to run, and what is no bug of the project's at all."""

import hashlib
import re
from collections.abc import Sequence

from vagus.bus.topics.incidents import Frame, Kind
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.evidence import TOOL_KINDS
from vagus.text import mask_secrets

#: The rest of a message is detail, such as a dumped object.
SHAPE_LENGTH = 300
#: A shorter message can be part of another by chance.
TELLING_LENGTH = 12

_EXTENSIONS = (
    "chrome-extension://",
    "moz-extension://",
    "safari-extension://",
    "safari-web-extension://",
    "ms-browser-extension://",
    "webkit-masked-url://",
)
_NOISE = re.compile(
    r"ResizeObserver loop (?:limit exceeded|completed)|\AScript error\.?\Z|Extension context invalidated"
    r"|The message port closed before|A listener indicated an asynchronous response|Receiving end does not exist"
    r"|failed to load \S{0,200}favicon\.ico|(?:chrome|moz|safari(?:-web)?)-extension://"
)

_UNRESOLVED = re.compile(r"(?i)resolve|not found|cannot find|no module named")
_CLASS = re.compile(r"\A(?:[\w$.]{0,80}(?:Error|Exception): )+")
_NAME = r"(?<![\w$.'\"])[A-Za-z_$][\w$]{0,2}(?![\w$])"
_VARYING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\AUncaught (?:\(in promise\) )?", ""),
        (r"(?<=//)(?:localhost|127\.0\.0\.1|\[::1\]):\d+", "localhost"),
        (r"(?<=\w)\?[\w%.-]++=[^\s'\")]*+", ""),
        (r"(?<=\w)[-.](?=[\w-]{0,19}[\dA-Z])[\w-]{8,20}(?=\.(?:m?js|css)\b)", ""),  # a bundle's hash
        (r"\d{4}-\d\d-\d\d[T ][\d:.]++Z?", "0"),
        (r"(?i)\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]++|\b(?=[a-f]*+\d)[0-9a-f]{7,}+\b", "0"),
        (r"\b(?=(?:[A-Za-z_]*+\d){3})\w{12,}+", "0"),  # an issued id
        # Numbers vary, except those that name the fault: a status, or one of React's error codes.
        (r"(?i)((?:status(?: code)?|http|error|errno|code)\W{1,3}\d{3}\b(?!$)|(?:status(?: code)?|http)\W{1,3}\d{3}\b)"
         r"|(?<![a-z$\d])\d++(?:[.,]\d++)*+", lambda found: found[1] or "0"),
        # A minifier renames variables with each build.
        (_NAME + r"(?=[\w$.\[\]()]{0,80} is (?:not (?:a function|a constructor|iterable)|undefined|null)\b)", "_"),
        (r"(?<=evaluating ')[\w$]{1,3}\b|(?<=Cannot access ')[\w$]{1,3}(?=')|(?<= of ')[\w$]{1,3}(?=' as it is)", "_"),
    )
]  # fmt: skip


def shape_of(message: str) -> str:
    """A message without what differs between occurrences: numbers, ids, queries, hashes and minified names."""
    shape = message[: 4 * SHAPE_LENGTH]
    for pattern, replacement in _VARYING:
        shape = pattern.sub(replacement, shape)
    return " ".join(shape.split())[:SHAPE_LENGTH]


def fingerprint_of(problem: Problem) -> str:
    """What a problem is known by within one subject. An old one must stay old when its code is moved."""
    if (problem.status or 0) >= 500 and problem.route:  # its words depend on how the server was started
        return f"5xx {shape_of(mask_secrets(problem.route))}"
    shape = shape_of(mask_secrets(problem.message[: 8 * SHAPE_LENGTH]).strip().partition("\n")[0])
    if problem.kind in TOOL_KINDS:  # a tool says the same of many files or tests
        return f"{mask_secrets(problem.part or problem.file)[:SHAPE_LENGTH]} {shape}"
    return shape


def group_of(kind: Kind, message: str) -> str:
    """What all occurrences of one bug share, wherever it is. Its place then tells it from others of the group."""
    if kind == "compile":
        message = message.strip().partition("\n")[0]  # the rest quotes the source
    return short_hash(kind, shape_of(message))


def thrower_of(frames: Sequence[Frame]) -> str:
    """For a stack that could not be traced: its first script and function, as far as those survive a rebuild."""
    if not frames:
        return ""
    first = next((frame for frame in frames if "node_modules" not in frame.file), frames[0])
    function = first.function or ""
    return f"{shape_of(first.file.partition('?')[0].rpartition('/')[2])} {function if len(function) > 3 else ''}"


def is_same_error(one: str, other: str) -> bool:
    """Whether two sources' messages can be of one error. Each may add the error's class, or words of its own."""
    shorter, longer = sorted((_CLASS.sub("", shape_of(message)) for message in (one, other)), key=len)
    return shorter == longer or (len(shorter) >= TELLING_LENGTH and shorter in longer)


def is_noise(kind: Kind, message: str, frames: Sequence[Frame]) -> bool:
    """Whether an error comes from a browser extension, or is one that browsers raise about nothing."""
    if frames and frames[0].file.startswith(_EXTENSIONS):
        return True
    found = _NOISE.search(_CLASS.sub("", message[:SHAPE_LENGTH]))
    if found is None or kind in ("server", "compile", "command", "finding"):
        return False
    is_raised_by_the_app = bool(frames) and kind != "resource" and "node_modules" not in frames[0].file
    # An app's own handler may log whatever the browser raises.
    return not is_raised_by_the_app or (kind == "console" and found.start() == 0)


def is_missing_package(message: str) -> bool:
    """Whether installing a package may mend a compile error, with no change to the tree."""
    return bool(_UNRESOLVED.search(message))


def short_hash(*parts: object) -> str:
    """Twelve hex digits that stand for ``parts``."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=6).hexdigest()
