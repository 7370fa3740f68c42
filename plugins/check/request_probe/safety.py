"""What the request probe may send, and the words for what it leaves out. No I/O.

The guard was made for requests that a page offers. These are made up, so they need more in their favour.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.request_probe.operations import Operation
from vagus.plugins.check.shared.guard import reasons, urls
from vagus.plugins.check.shared.guard.client import Reply
from vagus.plugins.check.shared.guard.rules import Guard, Refusal, Request
from vagus.plugins.check.shared.guard.words import spaced
from vagus.plugins.check.shared.phrases import first_few

Why = Refusal | Literal["sign_in"]

_REASONS: dict[Why, reasons.Reason] = {
    "writes": reasons.read_only,
    "hosts": lambda what: say("request.hosts", "it did not contact the server of {0}", what),
    "foreign_write": reasons.foreign_write,
    "harmful": reasons.harmful,
    "account": reasons.account,
    "acts": lambda what: say("request.acts", "it sends no GET that may change data, so it left out {0}", what),
    "unproven": lambda what: say(
        "request.unproven", "nothing in the source shows that {0} only reads, so it left that out", what
    ),
    "skip": reasons.skipped,
    "sign_in": reasons.login_wall,
}
#: A made-up attempt to sign in may lock the account, and one that works may end the session.
_SESSION = re.compile(
    r"(?<![a-z])(?:(?:log|sign)[ _-]?(?:in|on)|o?auth(?:n|enticate|ori[sz]e)?2?|tokens?|refresh|jwt|sso|impersonate"
    r"|passw(?:or)?d|credentials?|(?:api[ _-]?)keys?|2fa|mfa|t?otp)(?![a-z])|/sessions?/?$"
)
_SIGNING_UP = re.compile(r"sign[ _-]?up|regist(?:er|ration)")
_PEOPLE = re.compile(r"(?<![a-z])(?:users?|members?|accounts?|admins?|profiles?|staff|people)(?![a-z])")
_NAMES_SOMEBODY = re.compile(r'(?:^|["&])(?:user_?)?(?:id|pk)(?:"\s*:|=)', re.I)
_ACTED = (201, 202, 205)


def against(guard: Guard, request: Request) -> Refusal | None:
    refusal = guard.against(request)
    if refusal in ("hosts", "skip", "harmful"):
        return refusal
    if request.method != "GET":
        return "account" if _concerns_the_account(guard, request) else refusal
    effect = guard.effect_of(request.url)
    if effect in ("writes", "redirects") or guard.shows_an_act(request.url):
        return "acts"
    if effect == "renders":
        return refusal
    if effect is None or urls.endpoint_of(request.url) not in guard.writable:
        return "unproven"
    return "account" if _concerns_the_account(guard, request) else refusal


def only_reads(guard: Guard, request: Request) -> bool:
    return request.method == "GET" and guard.effect_of(request.url) == "renders"


def has_acted(guard: Guard, request: Request, reply: Reply) -> bool:
    """Whether the answer to a GET shows that it changed something."""
    if request.method != "GET":
        return False
    is_a_bare_answer = reply.status in (204, 302, 303) and not reply.asks_to_sign_in
    return reply.status in _ACTED or (is_a_bare_answer and not only_reads(guard, request))


def names_a_person(operation: Operation, parameter: str) -> bool:
    """Any such record may be the signed-in account."""
    collection = operation.parent_of(parameter).rpartition("/")[2]
    return _PEOPLE.search(spaced(f"{collection} {parameter}").replace("username", "user")) is not None


def reasons_for(left_out: Iterable[tuple[Why, str]]) -> list[Wording]:
    named: dict[Why, dict[str, None]] = defaultdict(dict)
    for why, what in left_out:
        named[why][what] = None
    return [reason(first_few(list(named[why]))) for why, reason in _REASONS.items() if why in named]


def _concerns_the_account(guard: Guard, request: Request) -> bool:
    path = spaced(urls.split(request.url).path)
    if _SIGNING_UP.search(path):  # many apps then sign the new user in, in place of the old one
        return guard.is_signed_in
    return bool(_SESSION.search(path) or (_PEOPLE.search(path) and _NAMES_SOMEBODY.search(request.body)))
