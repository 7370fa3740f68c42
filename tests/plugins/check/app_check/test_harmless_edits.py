"""What is no evidence against an edit: chance, other data, and a try that could not be made."""

import random

import pytest

from tests.plugins.check.app_check.scripted import in_turn, reasons, results, seen
from tests.plugins.check.shop import BROKEN, SAFE
from vagus.bus.topics.probes import Observation
from vagus.bus.topics.problems import Problem

DROPPED = Problem("GET /api/cart failed: no response", kind="request", route="GET /api/cart", status=0)


@pytest.mark.parametrize("seed", range(3))
async def test_a_page_that_throws_one_time_in_two_holds_none_of_twenty_stops(mock_clock, shop, seed):
    chance = random.Random(seed)
    shop.script.subjects["cart"] = lambda: seen(shop.problem()) if chance.random() < 0.5 else seen()
    for number in range(20):
        await shop.edit("src/page.js", "  return", f"  count({number});\n  return", by=f"conversation {number}")
        assert await shop.stop(f"conversation {number}") == await shop.told(f"conversation {number}") == ""
    verdict = await shop.last_verdict()
    assert (verdict.verdict, [one.location.file for one in verdict.flaky]) == ("ok", ["src/cart.js"])


@pytest.mark.parametrize(("failures", "is_held"), [(6, False), (7, True)])
async def test_without_direct_evidence_a_problem_must_show_seven_times_running(mock_clock, shop, failures, is_held):
    shop.script.subjects["cart"] = in_turn(*[seen(shop.problem())] * failures, seen())
    await shop.edit("src/page.js", "show", "draw")
    assert bool(await shop.stop()) == is_held


async def test_a_problem_on_a_line_that_was_just_written_is_tried_only_twice(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem())
    assert await shop.stop() and len(shop.script.tried) == 2


async def test_a_flaky_problem_holds_once_an_edit_of_its_line_makes_it_certain(mock_clock, shop):
    shop.script.subjects["cart"] = in_turn(seen(shop.problem()), seen())
    assert len((await shop.run_check()).flaky) == 1
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem())
    assert "src/cart.js:2" in await shop.stop() and (await shop.last_verdict()).flaky == ()


async def test_a_flaky_problem_that_stays_away_is_closed(mock_clock, shop):
    shop.script.subjects["cart"] = in_turn(seen(shop.problem()), seen())
    await shop.run_check()
    flaky = [len((await shop.check()).flaky) for _ in range(10)]
    assert flaky == [1] * 9 + [0] and await shop.state() == ("fixed", "not_recurred")


@pytest.mark.parametrize(("shape", "is_held"), [("with nulls", False), ("as ever", True)])
async def test_an_edit_that_merely_ran_is_not_held_for_what_other_data_set_off(mock_clock, shop, shape, is_held):
    await shop.check(inputs={"GET /api/cart": "as ever"})
    await shop.edit("src/cart.js", "total(cart)", "total(cart, tax)")
    shop.shows(shop.problem(), inputs={"GET /api/cart": shape})
    assert bool(await shop.stop()) == is_held and (await shop.last_verdict()).verdict == "broken"


async def test_a_server_edit_is_held_for_the_other_data_that_it_sends(mock_clock, shop):
    await shop.check(inputs={"GET /api/cart": "as ever"})
    await shop.edit("app/views.py", "rates['eur']", "None")
    shop.shows(shop.problem(), inputs={"GET /api/cart": "null"})
    assert "You edited app/views.py" in await shop.stop()


async def test_a_label_is_not_held_for_a_servers_exception(mock_clock, shop):
    await shop.edit("app/cart.html", "", "<h1>Your cart</h1>\n", by=None)
    await shop.check()
    await shop.edit("app/cart.html", "Your cart", "Your basket")
    shop.shows(Problem("KeyError: 'eur'", "app/views.py", 2, kind="server", route="GET /cart", status=500))
    assert await shop.stop() == "" and "1 new problem still open" in shop.notice


async def test_an_edit_is_not_held_for_what_a_persons_data_file_explains_as_well(mock_clock, shop):
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit("carts.json", "", '[{"items": null}]', by=None)
    shop.shows(shop.problem(stack=shop.stack(("total", "src/cart.js", 2))))
    assert await shop.stop() == "" and (await shop.only()).edit.path == "carts.json"


@pytest.mark.parametrize("accident", [seen(DROPPED), Observation(obstacle="no answer")], ids=["a problem", "no run"])
@pytest.mark.parametrize("place", [0, 1])
async def test_one_dropped_connection_does_not_hide_the_exception(mock_clock, shop, accident, place):
    tries = [seen(shop.problem())] * 20
    tries[place] = accident
    shop.script.subjects["cart"] = in_turn(*tries)
    await shop.edit("src/cart.js", SAFE, BROKEN)
    assert "src/cart.js:2" in await shop.stop() and "price" in (await shop.only()).message


async def test_a_subject_that_cannot_be_tried_is_named_and_is_tried_again_by_the_next_check(mock_clock, shop):
    await shop.edit("src/page.js", "show", "draw")
    verdict = await shop.check(obstacle="the page was too slow to answer")
    assert (verdict.verdict, results(verdict)) == ("unchecked", {"cart": "not_run"})
    assert reasons(verdict)[0] == "the page was too slow to answer"
    shop.shows()
    assert await shop.stop() == "" and shop.notice == "vagus: Checked: 1 journey ran, covering the changes to 1 file."
