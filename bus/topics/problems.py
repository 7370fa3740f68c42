"""How any plugin reports problems: a linter, a command's output, a dev server, an SDK in the app.

A source says what it saw. The incident tracker masks it, finds the line, and decides on blame, holds and "fixed".
"""

from typing import Annotated

from msgspec import Meta

from vagus.bus.messages import Event, Value
from vagus.bus.topics.incidents import Frame, Kind, Pictures


class Problem(Value):
    """One thing that is wrong. Give its place as `file` and `line`, as `frames`, or as `stack`."""

    message: str
    file: str = ""
    line: int | None = None
    column: int | None = None
    kind: Kind = "finding"
    #: The innermost first, with paths or URLs as the process saw them.
    frames: tuple[Frame, ...] = ()
    #: A stack as it was printed.
    stack: str = ""
    #: What a `scope` must cover to clear it, if not its file: a test's id, such as ``tests/test_cart.py::test_sum``.
    part: str = ""
    #: The request that failed, such as ``GET /cart``, and the status that it got; 0 for no response.
    route: str = ""
    status: int | None = None
    #: In a page: the key of the step that set it off; empty for the load.
    step: str = ""
    #: The text of the line, which tells files of one name apart.
    code: str = ""
    #: A server only wrote it to its log. It may be no fault, so it holds no stop unless the check confirms it.
    logged: bool = False
    #: As `PageError.scripts`.
    scripts: tuple[str, ...] = ()
    #: From a probe: it may be a mere effect of another problem of the same run, as a blank page is.
    symptom: bool = False
    #: From a probe: it has itself seen the problem in two runs, and not in one on the earlier code.
    is_confirmed: bool = False
    #: From a probe, for the kind ``display``: a fault that throws nothing. Its `line` is then only the likeliest.
    pictures: Pictures | None = None
    #: The sender's id for this occurrence, so that sending it again does not count twice.
    id: str = ""


class ProblemsReported(Event):
    """The problems that one source sees now. Those that it reported before within the scope, and leaves out, clear."""

    topic = "problems.reported"
    private = True

    source: Annotated[str, Meta(description="Who found them, such as ruff", min_length=1, max_length=60)]
    problems: tuple[Problem, ...] = ()
    #: The files, folders or tests' ids that were examined, from the root; null for all that the source can examine.
    scope: tuple[str, ...] | None = None
    #: Names what ran: a command or a route. A run also covers what the same run raised before. Kept as a hash.
    run: str = ""
    #: False if there may be more problems than these, as in output that was cut short. Nothing is cleared then.
    complete: bool = True
    #: The source's own words, which the briefing puts before its problems.
    headline: str = ""
    #: Where relative paths in the problems start; the root by default.
    cwd: str = ""
    #: The conversation that ran it, and has therefore seen the result.
    conversation: str | None = None
    #: How many more problems the source counted than it lists. An incomplete run with none may have passed.
    unlisted: int = 0
    #: The files, from the root, to which the run wrote its own output. They are no cause of its problems.
    outputs: tuple[str, ...] = ()
    #: For a source that reloads some time after a save: what ran had at least the changes before this time.
    code_at: float = 0
