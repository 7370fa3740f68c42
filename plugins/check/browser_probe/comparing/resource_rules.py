"""The rules for a page's styles, requests and replies, which are the same at any width. No I/O."""

import re
from collections.abc import Iterator, Sequence

from vagus.bus.topics.sentences import say
from vagus.plugins.check.browser_probe.comparing.comparison import Comparison
from vagus.plugins.check.browser_probe.comparing.snapshots import Snapshot
from vagus.plugins.check.browser_probe.visits import FieldRead
from vagus.plugins.check.shared.json_shapes import LostField, lost_fields
from vagus.plugins.check.shared.lost_fields import fault_of, new_name_of
from vagus.plugins.check.shared.phrases import first_few
from vagus.plugins.check.shared.silent_faults import Fault
from vagus.plugins.toolkit.source.stacks import StackFrame, parse_stack

#: To tidy a stylesheet often takes the rules of one or two.
LEAST_CLASSES = 3
#: A read of the new name this near to one of the old is its fallback.
NEAR_LINES = 5
MOST_WATCHED = 20

_LIBRARY = re.compile(r"node_modules|/vendor/|\.min\.js")


def styles_lost(pair: Comparison) -> Iterator[Fault]:
    lost = sorted((pair.earlier.styles.styled - pair.later.styles.styled) & pair.after.classes)
    if len(lost) >= LEAST_CLASSES:
        text = say(
            "page.styles_lost", "the page still uses the classes {0}, which have lost their rules", first_few(lost)
        )
        yield Fault("styles_lost", lost[0], text, clues=tuple(lost), pattern=r"\.s?css|stylesheet|@import")


def variable_undefined(pair: Comparison) -> Iterator[Fault]:
    names = sorted(pair.later.styles.undefined_variables - pair.earlier.styles.undefined_variables)
    # A framework's own utilities use variables that are set only now and then.
    if names := [name for name in names if pair.edits.wrote(name) or pair.edits.took_away(name)]:
        text = say("page.variable_undefined", "the page's styles use {0}, which nothing defines", first_few(names))
        yield Fault("variable_undefined", names[0], text, clues=tuple(names))


def request_gone(pair: Comparison) -> Iterator[Fault]:
    then, now = ({one.partition("?")[0] for one in side.requests} for side in (pair.earlier, pair.later))
    for request in sorted(then - now - pair.given.noise.texts) if now <= then else ():
        names = [name for name in request.partition(" ")[2].split("/") if name and "*" not in name]
        if not any(map(pair.edits.took_away, names[-1:])):
            yield Fault(
                "request_gone",
                request,
                say("page.request_gone", "{0} is no longer sent", request),
                clues=tuple(reversed(names)),
            )


def fields_lost(earlier: Snapshot, later: Snapshot) -> dict[LostField, str]:
    """Each with its request."""
    requests = sorted(earlier.requests.keys() & later.requests.keys())
    lost = [(field, one) for one in requests for field in lost_fields(earlier.requests[one], later.requests[one])]
    return dict(lost[:MOST_WATCHED])


def fields_still_read(pair: Comparison) -> Iterator[Fault]:
    """Both `renamed_field` and `field_gone`."""
    reads = pair.given.fields_read
    for field, request in fields_lost(pair.earlier, pair.later).items() if reads else ():
        new_name = new_name_of(field, pair.edits)
        fallbacks = _frames([one for one in reads if not one.is_lost and one.name in field.renamed])
        frames = _frames([one for one in reads if one.is_lost and one.name == field.name])
        frames = [one for one in frames if not any(_is_near(one, other) for other in fallbacks)]
        if frames and (new_name or pair.given.may_change_replies):
            own = [one.url.partition("?")[0].rpartition("/")[2] for one in frames if not _LIBRARY.search(one.url)]
            yield fault_of(request.partition("?")[0], field, new_name, next(filter(None, own), "the page"))


def _frames(reads: Sequence[FieldRead]) -> list[StackFrame]:
    return [frame for read in reads for frame in parse_stack(read.frame)]


def _is_near(one: StackFrame, other: StackFrame) -> bool:
    is_in_one_function = bool(one.function) and one.function == other.function
    return one.url == other.url and (is_in_one_function or abs(one.line - other.line) <= NEAR_LINES)
