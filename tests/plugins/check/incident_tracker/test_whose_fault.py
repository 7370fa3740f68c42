"""A stop is held only for what its own conversation did, and the words claim no more than is known."""

import pytest

from tests.plugins.check.incident_tracker.shop import BROKEN, SAFE
from tests.plugins.check.incident_tracker.test_listed import failure, run
from vagus.bus.topics.problems import Problem

NO_PLACE = {"message": "GET /api/cart failed with status 500", "kind": "request", "stack": ""}


async def test_a_persons_save_during_the_agents_tests_holds_nothing(shop):
    await shop.edit("src/theme.js", "red", "blue")
    async with shop.running("npm test"):
        await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.check(shop.problem())
    assert await shop.stop() == "" and (await shop.only()).edit.conversation is None


async def test_a_script_is_held_by_timing_and_a_linter_beside_it_is_not(shop):
    async with shop.running("node job.js", by="bob"), shop.running("npm run lint"):
        await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.check(shop.problem())
    held = await shop.stop("bob")
    assert await shop.stop() == "" and "You edited" not in held and "your edits" not in held
    assert "yours by timing alone" in held and "A command of yours was running when this file changed" in held


async def test_a_command_that_names_the_file_is_held_for_its_edit(shop):
    async with shop.running("sed -i 's/?[.]/./' src/cart.js && npm test"):
        await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.check(shop.problem())
    held = await shop.stop()
    assert held.startswith("vagus: your edits left") and "You edited this file" in held


async def test_two_scripts_at_once_hold_neither_and_neither_is_told_that_it_was_not_the_one(shop):
    async with shop.running("node job.js", by="bob"), shop.running("python job.py"):
        await shop.edit("app/views.py", "rates", "prices", by=None)
    await run(shop, failure())
    assert (await shop.told()).endswith("app/views.py (while several conversations' commands ran).")
    assert await shop.stop() == await shop.stop("bob") == ""


async def test_a_persons_failing_line_is_not_the_agents_for_its_later_edit_of_that_file(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.edit("src/cart.js", "}\n", "}\nexport const most = 9;\n")
    await shop.check(shop.problem())
    assert await shop.stop() == ""


@pytest.mark.parametrize("persons_file", ["src/cart.js", "src/page.js"])
async def test_a_problem_that_a_persons_change_explains_as_well_holds_nothing(shop, persons_file):
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit(persons_file, "cart)", "basket)", by=None)
    await shop.throw(**NO_PLACE)
    assert await shop.stop() == ""


async def test_the_change_in_the_file_that_threw_is_held_beside_a_persons_further_up_the_stack(shop):
    await shop.edit("src/cart.js", "(cart)", "(basket)")
    await shop.edit("src/page.js", "show", "draw", by=None)
    await shop.check(shop.problem())
    assert "You edited this file" in await shop.stop()


@pytest.mark.parametrize(
    "between",
    [
        [],
        [("app/views.py", "rates", "prices", None)],
        [("app/views.py", "rates", "prices", "bob"), ("src/theme.js", "blue", "pink")],
        [("README.md", "shop", "store")],
    ],
    ids=["flaky", "a person's", "another conversation's", "a document"],
)
async def test_a_check_that_passed_earlier_holds_nothing_unless_the_conversation_broke_it(shop, between):
    await shop.edit("src/theme.js", "red", "blue")
    await run(shop)
    for edit in between:
        await shop.edit(*edit)
    await run(shop, failure())
    assert await shop.stop() == ""


async def test_a_failure_whose_cause_was_undone_holds_nothing(shop):
    await run(shop)
    await shop.edit("src/theme.js", "red", "blue")
    await run(shop, failure())
    await shop.edit("src/theme.js", "blue", "red")
    assert await shop.stop() == ""


async def test_a_comment_that_fails_a_linter_which_passed_earlier_holds(shop):
    await run(shop, source="ruff")
    await shop.edit("app/views.py", "['eur']", "['eur']  #why")
    await run(shop, Problem("E262", "app/views.py", 2, kind="command", part="app/views.py"), source="ruff")
    assert "from ruff, which passed earlier" in await shop.stop()
