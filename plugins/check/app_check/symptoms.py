"""One mistake is one problem. What does not compile fails to load, and a failed request makes its caller throw."""

from collections.abc import Mapping

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.evidence import TOOL_KINDS

#: A problem in the running app may be an effect of any that comes earlier here. Vue, for one, warns of a missing
#: prop before the template throws, and only the exception has the line.
_CAUSES_FIRST = ("compile", "server", "request", "exception", "render", "display", "other", "symptom")


def causes_among(problems: Mapping[str, Problem], established: Mapping[str, Problem]) -> list[str]:
    """The fingerprints of those problems of one run that are not mere effects of another.

    `established` are the run's other problems, which are already known to be new. What comes later than those is
    another mistake, unless nothing compiles.
    """
    from_tools = [key for key, problem in problems.items() if problem.kind in TOOL_KINDS]
    in_app = {key: one for key, one in problems.items() if one.kind not in TOOL_KINDS}
    if any(problem.kind == "compile" for problem in established.values()):
        in_app = {key: one for key, one in in_app.items() if one.kind == "compile"}
    elif established:
        in_app = {key: one for key, one in in_app.items() if not one.symptom}
    has_stack = any(problem.stack for problem in in_app.values())
    ranks = {key: _CAUSES_FIRST.index(_class_of(problem, has_stack=has_stack)) for key, problem in in_app.items()}
    likeliest = [key for key in ranks if ranks[key] == min(ranks.values())]
    return [*from_tools, *likeliest[:1]]


def _class_of(problem: Problem, *, has_stack: bool) -> str:
    if problem.symptom:
        return "symptom"
    if problem.kind in ("runtime", "unhandled_rejection"):
        return "exception"
    # A framework that renders on the server answers 500, and throws the real error again in the page.
    if problem.kind == "request" and has_stack and not problem.stack:
        return "other"
    return problem.kind if problem.kind in _CAUSES_FIRST else "other"
