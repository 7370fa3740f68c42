import inspect
from urllib.parse import urlsplit

import msgspec
import pytest

from vagus.plugins.check.browser_probe.browser.encoding import encode_outcome
from vagus.plugins.check.browser_probe.visits import Blocked, Outcome, Reply, View
from vagus.plugins.check.shared.guard import urls
from vagus.plugins.check.shared.guard.links import Link, judge_links
from vagus.plugins.check.shared.guard.rules import Guard, Request

INVALID = [
    "https://[your-domain]/docs",
    "http://[::1",
    "http://localhost:port/",
    "http://localhost:99999/",
    "http://localhost:3000/\ud800",
    "http://a℀b/",
]


@pytest.mark.parametrize("url", [*INVALID, "http://", "", "//", "?"], ids=ascii)
def test_the_guard_takes_any_text_for_a_url_and_refuses_it(url):
    for _, function in inspect.getmembers(urls, inspect.isfunction):
        if function.__module__ == urls.__name__:
            function(*[url] * len(inspect.signature(function).parameters))
    guard = Guard(own=frozenset(["localhost:3000"]), hosts=("*",))
    assert guard.against(Request(url)) == "hosts"
    assert judge_links(guard, "http://localhost:3000/", [Link(url=url)]) == {url: "hosts"}


@pytest.mark.parametrize("url", INVALID, ids=ascii)
def test_an_outcome_holds_no_invalid_url(url):
    outcome = Outcome(
        view=View(url),
        replies=(Reply("GET", url, 302, True, location=url),),
        blocked=(Blocked("hosts", "GET", url, "fetch", url),),
        unanswered=(("GET", url),),
    )
    read = msgspec.json.decode(encode_outcome(outcome), type=Outcome)
    (reply,), (blocked,), ((_, unanswered),) = read.replies, read.blocked, read.unanswered
    for one in (read.view.url, reply.url, reply.location, blocked.url, blocked.asked, unanswered):
        assert urlsplit(one).port is None
