"""A stop is held only for what its own conversation did, and the words claim no more than is known."""

import pytest

from tests.plugins.check.app_check.scripted import ALL_RAN, EVERY_LINE
from tests.plugins.check.incident_tracker.test_listed import failure, run
from tests.plugins.check.shop import BROKEN, NO_PRICE, SAFE
from vagus.bus.topics.probes import Coverage
from vagus.bus.topics.problems import Problem

NO_PLACE = {"message": "GET /api/cart failed with status 500", "kind": "request", "stack": ""}


IN_TOTAL = ("total", "src/cart.js", 2)
STORE = "export const cart = {\n  items: [],\n};\n"


@pytest.mark.parametrize(
    ("message", "place", "blamed"),
    [
        (NO_PRICE, IN_TOTAL, ["src/cart.js"]),
        ("The requested module '/src/theme.js' has no such export", None, ["src/theme.js"]),
        (NO_PRICE, ("cart", "app/views.py", 1), ["src/page.js", "src/cart.js"]),
    ],
    ids=["in the stack", "named", "ran"],
)
async def test_blame_goes_to_the_strongest_evidence(mock_clock, shop, message, place, blamed):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit("src/theme.js", "red", "blue")
    await shop.check(shop.problem(message, stack=shop.stack(place) if place else ""))
    assert [edit.path for edit in (await shop.only()).suspects] == blamed


async def test_without_evidence_all_changes_are_named_but_none_that_was_undone_or_only_a_comment(mock_clock, shop):
    await shop.edit("src/theme.js", "red", "blue", by=None)
    await shop.edit("app/views.py", "eur", "usd")
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.edit("src/cart.js", BROKEN, SAFE)
    await shop.edit("src/page.js", "export", "// Draws it.\nexport")
    await shop.edit("README.md", "shop", "store")
    await shop.check(shop.problem("The page is blank", stack=""))
    assert "It first appeared after changes to app/views.py, src/theme.js (not by you)." in await shop.told()
    assert await shop.stop() == ""


@pytest.mark.parametrize("other", [None, "bob"])
async def test_somebody_elses_mistake_holds_no_stop_of_ours(mock_clock, shop, other):
    await shop.edit("src/cart.js", "}\n", "}\nexport const tax = 1;\n")
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit("src/cart.js", SAFE, BROKEN, by=other)
    await shop.check(shop.problem(stack=shop.stack(IN_TOTAL)))
    assert await shop.stop() == "" and bool(await shop.stop("bob")) == bool(other)


@pytest.mark.parametrize("source", ["check", "page"])
async def test_another_function_in_the_file_that_throws_is_not_held_and_the_renamed_key_is(mock_clock, shop, source):
    await shop.edit("src/store.js", "", STORE, by=None)
    await shop.edit("src/cart.js", "}\n", "}\nexport function tax() {\n  return 1;\n}\n", by=None)
    await shop.check()
    await shop.edit("src/store.js", "items", "entries", by="bob")
    await shop.edit("src/cart.js", "return 1", "return 2")
    await (shop.check(shop.problem()) if source == "check" else shop.throw())
    shop.script.seconds = 60
    assert await shop.stop() == "" and "You edited src/store.js" in await shop.stop("bob")


@pytest.mark.parametrize(("place", "held"), [(IN_TOTAL, ["ada"]), (("cart", "app/views.py", 1), [])])
async def test_of_three_that_each_edit_a_file_only_one_with_better_evidence_is_held(mock_clock, shop, place, held):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.edit("src/page.js", "show", "draw", by="bob")
    await shop.edit("src/theme.js", "red", "blue", by="cy")
    await shop.check(shop.problem(stack=shop.stack(place)))
    assert [name for name in ("ada", "bob", "cy") if await shop.stop(name)] == held


async def test_a_later_edit_that_the_failing_page_never_ran_takes_no_blame(mock_clock, shop):
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit("src/theme.js", "red", "blue", by="bob")
    coverage = (*ALL_RAN, Coverage("src/theme.js", skipped=EVERY_LINE))
    await shop.check(shop.problem(stack=shop.stack(IN_TOTAL)), coverage=coverage)
    assert [edit.path for edit in (await shop.only()).suspects] == ["src/page.js"]
    assert await shop.stop("bob") == "" and await shop.stop()


@pytest.mark.parametrize("is_checked_between", [True, False])
async def test_a_templates_edit_after_a_script_that_throws_on_load_does_not_lift_the_hold(
    mock_clock, shop, is_checked_between
):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem(step=""))
    if is_checked_between:
        await shop.run_check()
    await shop.edit("app/cart.html", "", "{{ cart.title }}\n")
    assert "You edited this file" in await shop.stop()


async def test_a_persons_save_during_the_agents_tests_holds_nothing(mock_clock, shop):
    await shop.edit("src/theme.js", "red", "blue")
    async with shop.running("npm test"):
        await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.check(shop.problem())
    assert await shop.stop() == "" and (await shop.only()).edit.conversation is None


async def test_a_script_is_held_by_timing_and_a_linter_beside_it_is_not(mock_clock, shop):
    async with shop.running("node job.js", by="bob"), shop.running("npm run lint"):
        await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.check(shop.problem())
    held = await shop.stop("bob")
    assert await shop.stop() == "" and "You edited" not in held and "your edits" not in held
    assert "yours by timing alone" in held and "A command of yours was running when this file changed" in held


async def test_a_command_that_names_the_file_is_held_for_its_edit(mock_clock, shop):
    async with shop.running("sed -i 's/?[.]/./' src/cart.js && npm test"):
        await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.check(shop.problem())
    held = await shop.stop()
    assert held.startswith("vagus: your edits left") and "You edited this file" in held


async def test_two_scripts_at_once_hold_neither_and_neither_is_told_that_it_was_not_the_one(mock_clock, shop):
    async with shop.running("node job.js", by="bob"), shop.running("python job.py"):
        await shop.edit("app/views.py", "rates", "prices", by=None)
    await run(shop, failure())
    assert (await shop.told()).endswith("app/views.py (while several conversations' commands ran).")
    assert await shop.stop() == await shop.stop("bob") == ""


async def test_a_persons_failing_line_is_not_the_agents_for_its_later_edit_of_that_file(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN, by=None)
    await shop.edit("src/cart.js", "}\n", "}\nexport const most = 9;\n")
    await shop.check(shop.problem())
    assert await shop.stop() == ""


@pytest.mark.parametrize("persons_file", ["src/cart.js", "src/page.js"])
async def test_a_problem_that_a_persons_change_explains_as_well_holds_nothing(mock_clock, shop, persons_file):
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit(persons_file, "cart)", "basket)", by=None)
    await shop.throw(**NO_PLACE)
    assert await shop.stop() == ""


async def test_the_change_in_the_file_that_threw_is_held_beside_a_persons_further_up_the_stack(mock_clock, shop):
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
async def test_a_check_that_passed_earlier_holds_nothing_unless_the_conversation_broke_it(mock_clock, shop, between):
    await shop.edit("src/theme.js", "red", "blue")
    await run(shop)
    for edit in between:
        await shop.edit(*edit)
    await run(shop, failure())
    assert await shop.stop() == ""


async def test_a_failure_whose_cause_was_undone_holds_nothing(mock_clock, shop):
    await run(shop)
    await shop.edit("src/theme.js", "red", "blue")
    await run(shop, failure())
    await shop.edit("src/theme.js", "blue", "red")
    assert await shop.stop() == ""


async def test_a_comment_that_fails_a_linter_which_passed_earlier_holds(mock_clock, shop):
    await run(shop, source="ruff")
    await shop.edit("app/views.py", "['eur']", "['eur']  #why")
    await run(shop, Problem("E262", "app/views.py", 2, kind="command", part="app/views.py"), source="ruff")
    assert "from ruff, which passed earlier" in await shop.stop()


async def test_a_run_that_was_cut_short_is_not_the_last_good_one(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(cut_short="GET /api/cart was never answered")
    await shop.edit("src/page.js", "show", "draw", by="bob")
    await shop.check(shop.problem())
    assert await shop.stop("bob") == "" and await shop.stop()


@pytest.mark.parametrize("edit", [("Total so far", "Sum so far"), ("  log(cart);\n", "")], ids=["a label", "a removal"])
async def test_a_harmless_touch_of_the_failing_line_does_not_outrank_the_renamed_key(mock_clock, shop, edit):
    await shop.edit("src/store.js", "", STORE, by=None)
    await shop.edit("src/cart.js", "  return", '  log(cart);\n  return "Total so far" +', by=None)
    await shop.check()
    await shop.edit("src/store.js", "items", "entries", by="bob")
    await shop.edit("src/cart.js", *edit)
    await shop.check(shop.problem(stack=shop.stack(("total", "src/cart.js", 3 if edit[1] else 2))))
    assert await shop.stop() == "" and await shop.stop("bob")


async def test_one_capitalised_word_is_a_value_and_no_label(mock_clock, shop):
    await shop.edit("src/theme.js", "red", "Basic", by=None)
    await shop.check()
    await shop.edit("src/theme.js", "Basic", "Starter")
    await shop.check(shop.problem())
    assert "You edited src/theme.js" in await shop.stop()


async def test_an_earlier_change_that_did_not_touch_the_subject_shares_no_blame(mock_clock, shop):
    shop.script.reads["cart"] = ["src/page.js"]
    await shop.edit("app/views.py", "eur", "usd", by="bob")
    await shop.run_check()
    await shop.edit("src/page.js", "show", "draw")
    await shop.check(shop.problem(stack=shop.stack(IN_TOTAL)))
    assert await shop.stop("bob") == "" and await shop.stop()


async def test_a_change_that_was_served_late_is_still_blamed(mock_clock, shop):
    shop.script.reads["cart"] = []
    shop.script.listing = {"stale": {"app/views.py": (await shop.last_verdict()).revision}}
    await shop.edit("app/views.py", "eur", "usd")
    await shop.run_check()
    shop.script.listing, shop.script.fields["cart"] = {}, {"touched": True}
    await shop.check(shop.problem(**NO_PLACE))
    assert "app/views.py" in await shop.stop()
