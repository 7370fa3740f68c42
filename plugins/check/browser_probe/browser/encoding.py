"""Writes an outcome so that the daemon can read all of it, whatever texts and URLs the page held. No I/O."""

from msgspec.structs import replace

from vagus import codec
from vagus.plugins.check.browser_probe.visits import Outcome
from vagus.plugins.check.shared.guard.urls import is_valid


def encode_outcome(outcome: Outcome) -> bytes:
    """`codec` mends half a character, such as JavaScript leaves of an emoji in a label that was cut short."""
    return codec.encode(_with_valid_urls(outcome))


def _with_valid_urls(outcome: Outcome) -> Outcome:
    """A link that leads nowhere is left out. What was stopped or not answered still counts, without its URL."""
    links = tuple(link for link in outcome.view.links if is_valid(link.url))
    return replace(
        outcome,
        view=replace(outcome.view, url=_valid(outcome.view.url), links=links),
        replies=tuple(replace(one, url=_valid(one.url), location=_valid(one.location)) for one in outcome.replies),
        blocked=tuple(replace(one, url=_valid(one.url), asked=_valid(one.asked)) for one in outcome.blocked),
        unanswered=tuple((method, _valid(url)) for method, url in outcome.unanswered),
    )


def _valid(url: str) -> str:
    return url if is_valid(url) else ""
