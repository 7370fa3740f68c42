"""With no earlier run, a problem is judged by the evidence, and otherwise the verdict is `unchecked`."""

import pytest

from tests.plugins.check.app_check.scripted import ALL_RAN, EVERY_LINE, reasons, results, seen
from tests.plugins.check.shop import BROKEN, SAFE
from tests.support.project import commit
from vagus.bus.topics.changes import MarkTree
from vagus.bus.topics.incidents import DismissIncident
from vagus.bus.topics.probes import Coverage
from vagus.bus.topics.problems import Problem

STORE = "export const cart = {\n  items: [],\n  title: 'Your cart',\n};\n"
WITH_STORE = (*ALL_RAN, Coverage("src/store.js", EVERY_LINE))


@pytest.fixture
def root(root):
    commit(root, {"src/store.js": STORE})
    return root


@pytest.fixture
def shop(unchecked_shop):
    return unchecked_shop


async def test_a_problem_before_any_change_is_old(mock_clock, shop):
    verdict = await shop.check(shop.problem())
    assert (verdict.verdict, len(verdict.baseline), shop.script.tried) == ("ok", 1, ["cart"])


@pytest.mark.parametrize(
    "edit", [("src/store.js", "items:", "entries:"), ("src/cart.js", SAFE, BROKEN)], ids=["a key", "the line"]
)
async def test_a_break_from_before_the_server_started_is_held(mock_clock, shop, edit):
    shop.script.subjects, shop.script.listing = {}, {"obstacle": "no dev server was found"}
    await shop.edit(*edit)
    assert await shop.stop() == "" and "no dev server was found" in shop.notice
    shop.script.listing = {}
    assert (await shop.check(shop.problem(), coverage=WITH_STORE)).verdict == "broken"
    assert edit[0] in await shop.stop()


async def test_a_break_that_is_made_during_the_first_run_is_held(mock_clock, shop):
    async def edit_meanwhile():
        (shop.root / "src/store.js").write_text(STORE.replace("items:", "entries:"))
        shop.shows(shop.problem(), coverage=WITH_STORE)
        return seen(shop.problem(), coverage=WITH_STORE)

    shop.script.subjects["cart"] = edit_meanwhile
    verdict = await shop.run_check()
    assert (verdict.verdict, verdict.problems[0].edit.path) == ("broken", "src/store.js")


async def test_a_link_that_was_just_written_and_leads_nowhere_is_held(mock_clock, shop):
    await shop.edit("src/page.js", "  return", "  link('/help/fees');\n  return")
    await shop.check(
        Problem("GET /help/fees failed with status 404", kind="request", route="GET /help/fees", status=404)
    )
    assert "404" in await shop.stop()


async def test_without_evidence_the_verdict_stays_unchecked_until_the_problem_is_dismissed(mock_clock, shop):
    await shop.edit("src/store.js", "items: []", "items: null")
    shop.shows(shop.problem(), coverage=WITH_STORE)
    assert await shop.stop() == "" and "no earlier run shows whether it is old" in shop.notice
    await shop.edit("src/page.js", "show", "draw")
    verdict = await shop.run_check()
    assert (verdict.verdict, verdict.baseline, results(verdict)) == ("unchecked", (), {"cart": "limited"})

    incident = await shop.only()
    assert f"vagus incidents dismiss {incident.id[:6]}" in reasons(verdict)[0]
    await shop.kernel.ask(DismissIncident(incident.id))
    assert (await shop.run_check()).verdict == "ok"


async def test_an_undecided_problem_is_old_once_the_changes_are_undone(mock_clock, shop):
    await shop.edit("src/store.js", "items: []", "items: null")
    await shop.check(shop.problem(), coverage=WITH_STORE)
    await shop.edit("src/store.js", "items: null", "items: []")
    verdict = await shop.run_check()
    assert (verdict.verdict, len(verdict.baseline)) == ("ok", 1)


async def test_a_later_mistake_is_held_beside_an_undecided_problem(mock_clock, shop):
    missing = Problem("GET /logo.json failed with status 404", kind="request", route="GET /logo.json", status=404)
    await shop.edit("src/page.js", "show", "draw", by="bob")
    await shop.check(missing)
    await shop.edit("src/store.js", "items: []", "items: null")
    shop.shows(missing, shop.problem(), coverage=WITH_STORE)
    assert "price" in await shop.stop() and await shop.stop("bob") == ""


async def test_a_change_that_did_not_run_leaves_a_problem_old(mock_clock, shop):
    await shop.edit("src/store.js", "items: []", "items: null")
    coverage = (*ALL_RAN, Coverage("src/store.js", skipped=EVERY_LINE))
    assert len((await shop.check(shop.problem(), coverage=coverage)).baseline) == 1


async def test_a_reworded_label_does_not_make_a_problem_old(mock_clock, shop):
    await shop.edit("src/store.js", "Your cart", "Your basket")
    assert (await shop.check(shop.problem(), coverage=WITH_STORE)).verdict == "unchecked"


async def test_what_an_old_exception_stood_in_front_of_is_not_blamed_on_its_fix(mock_clock, shop):
    await shop.check(shop.problem())
    await shop.edit("src/cart.js", SAFE, "[0]?.cost")
    shop.shows(shop.problem("ReferenceError: mail is not defined", stack=shop.stack(("send", "src/theme.js", 1))))
    assert await shop.stop() == "" and "no earlier run shows" in shop.notice


async def test_a_first_run_that_waited_in_vain_is_no_good_run_for_one_that_got_its_answer(mock_clock, shop):
    await shop.check(limits=("GET /cart",), routes=())
    await shop.edit("src/page.js", "show", "draw")
    shop.shows(shop.problem())
    assert await shop.stop() == "" and "no earlier run shows" in shop.notice


async def test_a_checkout_is_no_change(mock_clock, shop):
    commit(shop.root, {f"web/part{number}.js": "export const items = [];\n" for number in range(5)})
    await shop.kernel.ask(MarkTree())
    assert (await shop.check(shop.problem())).verdict == "ok"


async def test_a_new_subject_with_another_subjects_old_problem_is_fine(mock_clock, shop):
    await shop.check(shop.problem())
    await shop.edit("src/page.js", "show", "draw")
    shop.script.subjects = {"renamed button": seen(shop.problem())}
    assert (await shop.run_check()).verdict == "ok" and await shop.stop() == ""


async def test_runs_under_other_conditions_are_not_compared(mock_clock, shop):
    await shop.check()
    shop.script.fields["cart"] = {"conditions": "signed in"}
    verdict = await shop.check(shop.problem())
    assert (verdict.verdict, len(verdict.baseline)) == ("ok", 1)
