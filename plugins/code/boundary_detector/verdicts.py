"""What a rule says about a path."""

from vagus import Value
from vagus.bus.topics.code import BoundaryType


class Verdict(Value):
    """A path's type, how sure that is, and the rule that says so."""

    type: BoundaryType
    confidence: float
    matched_rule: str
    reason: str


NO_RULE = Verdict("user", 0.5, "default", "No rule matches, so it counts as the project's own code")
