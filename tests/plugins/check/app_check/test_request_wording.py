"""A hold claims only what a probe did."""

import re

import pytest

from tests.plugins.check.app_check.scripted import PROBE
from tests.plugins.check.shop import NO_PRICE, URL
from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import Problem


async def test_a_failed_request_with_no_page_is_not_said_to_be_the_browsers(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.script.fields["cart"] = {"url": ""}
    await shop.check()
    await shop.edit("app/views.py", "eur", "usd")
    frames = (Frame("app/views.py", 2),)
    await shop.check(Problem("KeyError: 'usd'", kind="server", frames=frames, route="GET /cart", status=500))
    line = """"KeyError: 'usd'", on the server, confirmed by vagus's own request "GET /cart\""""
    assert line in (await shop.stop()).splitlines()


@pytest.mark.parametrize(("url", "by"), [(URL, 'vagus\'s own browser at "/cart"'), ("", PROBE)], ids=["page", "plugin"])
async def test_a_problem_that_several_tries_confirmed_is_not_counted_as_one(mock_clock, unchecked_shop, url, by):
    shop = unchecked_shop
    shop.script.fields["cart"] = {"url": url}
    await shop.check()
    await shop.edit("src/cart.js", "?.price", ".price")
    await shop.check(shop.problem())
    line = (await shop.stop()).splitlines()[1]
    assert line.startswith(f'"{NO_PRICE}", ') and line.endswith(f", confirmed by {by}")


async def test_a_confirmed_problem_that_a_person_keeps_meeting_has_its_count(mock_clock, shop):
    await shop.edit("src/cart.js", "?.price", ".price")
    await shop.throw(count=5)
    await shop.check(shop.problem())
    assert re.search(r'"  x[56], .*confirmed by vagus', await shop.stop())
