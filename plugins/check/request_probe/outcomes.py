"""What the answer to a request means. No I/O."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording, say
from vagus.bus.topics.servers import ServerFault
from vagus.plugins.check.request_probe import safety
from vagus.plugins.check.request_probe.calling import Exchange
from vagus.plugins.check.request_probe.memory import Tried
from vagus.plugins.check.request_probe.operations import Operation
from vagus.plugins.check.request_probe.samples import is_an_empty_list
from vagus.plugins.check.shared.fingerprints import short_hash
from vagus.plugins.check.shared.guard.client import Reply
from vagus.plugins.check.shared.phrases import first_few
from vagus.plugins.check.shared.server_errors import explained
from vagus.text import mask_secrets

#: A proxy's word that nothing answered, or the app's that a service is missing.
_OUTAGES = (502, 503, 504)
_PASSWORD_FIELD = re.compile(r"""<input[^>]+type=["']?password""", re.I)


class Outcome(Value):
    #: All but its revision and its stale files.
    tried: Tried
    problem: Problem | None = None

    @property
    def is_answered(self) -> bool:
        return self.problem is None and not self.tried.cut_short


def outcome_of(
    operation: Operation,
    exchange: Exchange,
    faults: Sequence[ServerFault],
    earlier: Tried | None,
    *,
    is_signed_in: bool,
) -> Outcome:
    """`faults` are those that the servers have printed since the request was sent."""
    basis = short_hash(sorted(exchange.values.all.items()), exchange.fields, is_signed_in)
    is_comparable = earlier is not None and earlier.basis == basis and not earlier.is_walled_off
    tried = Tried(
        status=exchange.status,
        values={name: value for name, value in exchange.values.real.items() if mask_secrets(value) == value},
        basis=basis,
        has_answered=bool(earlier and earlier.basis == basis and earlier.has_answered),
        era=earlier.era if earlier else 0,
    )
    problem = _problem_in(exchange, faults, has_answered=tried.has_answered)
    if problem and earlier and not is_comparable:
        # Its earlier runs never got here, so they cannot show that this is new. It is tried again as if it had none.
        why: Wording = say("request.other_values", "{0} failed with other values than before", operation.name)
        return Outcome(replace(tried, era=tried.era + 1, cut_short=why))
    if problem:
        return Outcome(tried, problem)
    if exchange.reply and _is_a_login_wall(operation, exchange.reply, is_signed_in=is_signed_in):
        [why] = safety.reasons_for([("sign_in", operation.name)])
        return Outcome(replace(tried, is_walled_off=True, cut_short=why))
    why = _why_unanswered(operation, exchange)
    was_empty = operation.is_get and exchange.reply is not None and is_an_empty_list(exchange.reply.json())
    return Outcome(replace(tried, cut_short=why, has_answered=tried.has_answered or not why, was_empty=was_empty))


def _problem_in(exchange: Exchange, faults: Sequence[ServerFault], *, has_answered: bool) -> Problem | None:
    route, status = exchange.route, exchange.status
    problem = Problem(f"{route} failed with status {status}", kind="request", route=route, status=status)
    if exchange.reply and status >= 500:
        problem = explained(problem, faults, _texts_in(exchange.reply))
        return None if status in _OUTAGES and problem.kind == "request" else problem
    # A record may be gone, unless its list has just named it.
    is_lost = status == 405 or (status == 404 and exchange.values.are_listed and not exchange.values.made_up)
    return problem if is_lost and has_answered else None


def _texts_in(reply: Reply) -> list[str]:
    """An API may give the trace as a field of its error."""
    texts, waiting = [], [reply.json()]
    for value in waiting:
        if isinstance(value, dict):
            waiting += value.values()
        elif isinstance(value, list):
            texts.append("\n".join(map(str, value)))
        elif isinstance(value, str):
            texts.append(value)
    return texts or [reply.text]


def _is_a_login_wall(operation: Operation, reply: Reply, *, is_signed_in: bool) -> bool:
    if reply.asks_to_sign_in or (reply.status == 403 and not is_signed_in):
        return True
    return operation.is_data and _is_html(reply) and _PASSWORD_FIELD.search(reply.text) is not None


def _is_html(reply: Reply) -> bool:
    return reply.text[:200].lstrip().lower().startswith(("<!doctype html", "<html"))


def _why_unanswered(operation: Operation, exchange: Exchange) -> Wording:
    """Empty if its handler got to an end that is no refusal."""
    name, reply = operation.name, exchange.reply
    if reply is None:
        return say("request.unanswered", "{0} was never answered", name)
    if reply.status in _OUTAGES:
        return say(
            "request.outage", "{0} answered {1}, so a server that the app needs seems to be down", name, reply.status
        )
    if reply.status < 400:
        is_a_fallback = operation.is_data and reply.status == 200 and _is_html(reply)
        return (
            say("request.fallback", "{0} was answered with a page, and not by its handler", name)
            if is_a_fallback
            else ""
        )
    if exchange.values.made_up:
        missing = first_few([f"{{{parameter}}}" for parameter in exchange.values.made_up])
        return say(
            "request.made_up_value",
            "no reply gave a value for {0}, and {1} answered {2} to a made-up one",
            missing,
            name,
            reply.status,
        )
    if exchange.fields:
        return say(
            "request.made_up_fields",
            "{0} answered {1} to made-up values for {2}",
            name,
            reply.status,
            first_few(exchange.fields),
        )
    return say("request.status", "{0} answered {1}", name, reply.status)
