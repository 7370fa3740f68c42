"""Wording that several of the check's reasons share."""

from collections.abc import Sequence

MOST_NAMED = 3


def first_few(names: Sequence[str]) -> str:
    """Such as ``a, b, c and 2 more``."""
    rest = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + rest
