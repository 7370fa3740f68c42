"""A server's exception that arrives after an edit, but was thrown by the code from before it."""

import time

import pytest
import trio

from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.incident_tracker.evidence.pages import SAVING_SECONDS


async def load():
    """The time at which a server loads the code, well before the next save."""
    loaded_at = time.time()
    await trio.sleep(1.5 * SAVING_SECONDS)
    return loaded_at


async def throw(shop, code_at, *, line=2, function="cart", route="GET /cart"):
    frames = (Frame("app/views.py", line, function=function),)
    problem = Problem("KeyError: 'eur'", kind="server", frames=frames, route=route, part="<request>")
    await shop.report("dev_server", problem, scope=(), run=route, complete=False, code_at=code_at)


async def test_an_old_error_whose_line_has_moved_since_the_server_loaded_it_is_no_new_one(shop):
    loaded_at = await load()
    await throw(shop, loaded_at)
    await shop.edit("app/views.py", "def cart", "import os\nimport re\ndef cart")
    await throw(shop, loaded_at)
    one = await shop.only()
    assert (one.count, one.location.line, one.code) == (2, 4, "return rates['eur']")
    assert await shop.stop() == ""


async def test_the_same_message_from_another_function_is_a_new_error(shop):
    loaded_at = await load()
    await throw(shop, loaded_at)
    await shop.edit("app/views.py", "def cart", "def tax():\n    return taxes['eur']\ndef cart")
    await throw(shop, loaded_at, function="tax", route="GET /tax")
    assert len(await shop.incidents()) == 2 and "app/views.py:2" in await shop.stop()


async def test_the_same_message_from_a_new_line_of_loaded_code_is_a_new_error(shop):
    await throw(shop, await load())
    await shop.edit("app/views.py", "    return", "    log(taxes['eur'])\n    return")
    await throw(shop, time.time())
    assert len(await shop.incidents()) == 2 and "app/views.py:2" in await shop.stop()


async def test_a_fix_outside_the_stack_counts_though_the_old_code_threw_once_more(shop):
    await shop.edit("src/theme.js", "red", "")
    loaded_at = await load()
    await throw(shop, loaded_at)
    await shop.edit("src/theme.js", "''", "'blue'")
    await throw(shop, loaded_at)
    assert await shop.stop() == ""
    await shop.report("dev_server", scope=(), run="GET /cart")
    assert await shop.state() == ("fixed", "not_recurred")


async def test_the_edit_that_caused_an_exception_is_not_taken_for_its_fix(shop):
    """A server that says nothing of its reloads is only known to have had the code of some seconds ago."""
    loaded_at = await load()
    await shop.edit("app/views.py", "rates", "prices")
    await throw(shop, loaded_at)
    await shop.report("dev_server", scope=(), run="GET /cart")
    assert await shop.state() == ("open", None) and "KeyError" in await shop.stop()


@pytest.mark.parametrize("sightings", [1, 2])
async def test_undoing_that_edit_is_its_fix_each_time(shop, sightings):
    for _ in range(2):
        loaded_at = await load()
        await shop.edit("app/views.py", "rates", "prices")
        for _ in range(sightings):
            await throw(shop, loaded_at)
        await shop.edit("app/views.py", "prices", "rates")
        await shop.report("dev_server", scope=(), run="GET /cart")
        assert await shop.state() == ("fixed", "not_recurred")
