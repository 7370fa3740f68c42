"""An incident's life where the check sees it: held once, and fixed only by the subject that failed."""

import pytest

from tests.plugins.check.app_check.scripted import ALL_RAN, EVERY_LINE, seen
from tests.plugins.check.shop import BROKEN, NO_PRICE, SAFE
from vagus.bus.topics.incidents import Frame, IncidentChanged
from vagus.bus.topics.probes import Coverage
from vagus.bus.topics.problems import Problem

TOTAL_SKIPPED = (Coverage("src/cart.js", ((1, 1),), ((1, 3),)), ALL_RAN[1])


async def break_the_cart(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(shop.problem())


async def test_a_new_problem_holds_once_is_verified_and_holds_again_when_it_regresses(mock_clock, shop):
    await break_the_cart(shop)
    assert await shop.stop("somebody else") == ""
    held = await shop.stop()
    assert 'src/cart.js:2 in total()   "return cart.items[0].price;"' in held and "You edited this file" in held
    assert await shop.stop() == ""

    await shop.edit("src/cart.js", BROKEN, SAFE)
    assert (await shop.check()).verdict == "ok"
    assert "verified as fixed at src/cart.js:2" in await shop.told()
    detail = await shop.detail()
    assert detail.proof == "The journey to /cart passes, and total() ran again."
    assert [part.code for part in detail.coded[0].values] == ["proof.journey", "proof.ran_again"]
    assert "+  return cart.items[0].price;" in detail.blamed[0].diff
    assert "+  return cart.items[0]?.price;" in detail.fix[0].diff

    await break_the_cart(shop)
    assert "regressed" in await shop.stop() and await shop.stop() == ""


async def test_another_journey_that_ends_in_the_same_click_proves_no_fix_and_moves_no_blame(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.script.subjects = {"with a full cart": seen(), "cart": seen()}
    await shop.check()
    await break_the_cart(shop)
    await shop.edit("src/page.js", "show", "draw", by="bob")
    await shop.run_check()
    await shop.kernel.advance(1)

    assert {event.incident.status for event in shop.kernel.published(IncidentChanged)} == {"open"}
    assert [edit.path for edit in (await shop.only()).suspects] == ["src/cart.js"]
    assert await shop.stop("bob") == "" and await shop.stop("ada")


async def test_an_incident_closes_only_when_every_subject_that_showed_it_passes(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.shows(subject="pay")
    await shop.check()
    shop.shows(shop.problem(), subject="pay")
    await break_the_cart(shop)
    await shop.edit("src/page.js", "total(cart)", "total(full)")
    assert (await shop.check()).verdict == "broken" and await shop.state() == ("open", None)

    shop.shows(subject="pay")
    await shop.edit("src/cart.js", BROKEN, SAFE)
    assert (await shop.check()).verdict == "ok" and await shop.state() == ("fixed", "verified")


async def test_an_old_problem_stays_old_when_its_line_is_rewritten_or_moved(mock_clock, unchecked_shop):
    shop = unchecked_shop
    await shop.check(shop.problem())
    await shop.edit("src/cart.js", "cart", "basket")
    await shop.check(shop.problem())
    await shop.edit("src/theme.js", "'red'", "cart.items[0].price")
    verdict = await shop.check(shop.problem(stack=shop.stack(("moved", "src/theme.js", 1))))
    assert [(one.baseline, one.edit, one.location.file) for one in verdict.baseline] == [(True, None, "src/theme.js")]
    assert verdict.problems == () and await shop.stop() == await shop.told() == ""


async def test_a_page_that_worked_is_broken_by_an_error_that_another_page_always_had(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.shows(shop.problem(stack=shop.stack(("old", "src/theme.js", 1))), subject="about")
    await shop.check()
    await break_the_cart(shop)
    assert "src/cart.js:2" in await shop.stop()


async def test_a_fix_that_no_run_has_tried_lifts_the_hold_and_a_harmless_edit_does_not(mock_clock, shop):
    await break_the_cart(shop)
    shop.script.seconds = 60
    await shop.edit("src/theme.js", "red", "blue")
    await shop.edit("src/cart.js", "export", "// Adds up.\nexport")
    assert "src/cart.js:3" in await shop.stop("ada")

    await shop.edit("src/page.js", "show", "draw", by="bob")
    await shop.edit("src/cart.js", BROKEN, "?.[0]?.price")
    assert await shop.stop("bob") == "" and "the budget" in shop.notice


async def test_an_untried_fix_holds_nothing(mock_clock, shop):
    await break_the_cart(shop)
    shop.script.seconds = 60
    await shop.edit("src/cart.js", BROKEN, "?.[0]?.price")
    assert await shop.stop() == "" and "the budget" in shop.notice


async def test_a_problem_that_another_hid_is_blamed_on_its_own_edit(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.edit("src/theme.js", "= 'red'", "= = 'red'", by="bob")
    await shop.check(Problem("Unexpected token", "src/theme.js", 1, kind="compile"), coverage=())
    await shop.edit("src/theme.js", "= =", "=", by="bob")
    await shop.check(shop.problem())
    assert "You edited this file" in await shop.stop()


GUARD = ("src/cart.js", "  return", "  if (!cart.items.length) return 0;\n  return")
NEW_FUNCTION = ("src/cart.js", "total(cart) {\n  return cart.items[0].price", "sum() {\n  return 0")
NO_FUNCTION = (
    "src/cart.js",
    "export function total(cart) {\n  return cart.items[0].price;\n}",
    "export const total = 0;",
)


@pytest.mark.parametrize(
    ("edit", "run", "state"),
    [
        (("src/cart.js", BROKEN, SAFE), {"limits": ("POST /pay",), "coverage": TOTAL_SKIPPED}, ("edited", None)),
        (("src/cart.js", BROKEN, SAFE), {"cut_short": "no answer", "coverage": TOTAL_SKIPPED}, ("edited", None)),
        (("src/cart.js", BROKEN, SAFE), {"limits": ("POST /pay",)}, ("fixed", "verified")),
        (("carts.json", "", "[]", None), {}, ("fixed", "not_recurred")),
        (("tests/cart.test.js", "", "test();"), {}, ("open", None)),
        (("src/page.js", "total(cart)", "0"), {"coverage": TOTAL_SKIPPED}, ("edited", "not_reached")),
        (("src/page.js", "total(cart)", "0"), {"coverage": ALL_RAN[1:]}, ("edited", "not_reached")),
        (("src/page.js", "show", "hide"), {"steps": ()}, ("edited", "not_reached")),
        (("src/page.js", "total(cart)", "total(full)"), {}, ("fixed", "verified")),
        (GUARD, {"coverage": (Coverage("src/cart.js", ((1, 2),), ((3, 3),)),)}, ("fixed", "verified")),
        (NEW_FUNCTION, {"coverage": (Coverage("src/cart.js", EVERY_LINE),)}, ("fixed", "verified")),
        (NO_FUNCTION, {"coverage": (Coverage("src/cart.js", ((1, 1),)),)}, ("fixed", "verified")),
        (GUARD, {"coverage": (Coverage("src/cart.js", loaded_only=True),)}, ("fixed", "not_recurred")),
    ],
    ids=[
        *("limited", "cut short", "limited after the line", "only data", "only a test"),
        *("not called", "not loaded", "no control", "its caller", "a guard", "renamed", "gone", "no lines"),
    ],
)
async def test_only_a_run_of_the_function_that_failed_verifies_a_fix(mock_clock, shop, edit, run, state):
    await break_the_cart(shop)
    await shop.told()
    await shop.edit(*edit)
    await shop.check(**run)
    await shop.click()
    assert await shop.state() == state
    told = await shop.told()
    assert ("verified as fixed" in told) == (state[1] == "verified")
    assert ("no longer reached" in told) == (state[1] == "not_reached")


async def test_a_comment_fixes_nothing(mock_clock, shop):
    await break_the_cart(shop)
    await shop.edit("src/cart.js", "export", "// Fixed.\nexport")
    verdict = await shop.check()
    assert await shop.state() == ("edited", None) and len(verdict.flaky) == 1


async def test_a_subject_that_is_no_longer_offered_proves_nothing_and_keeps_its_history(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.shows(subject="home")
    await shop.check()
    await break_the_cart(shop)
    del shop.script.subjects["cart"]
    await shop.edit("src/page.js", "show", "hide", by="bob")
    assert (await shop.run_check()).problems == () and await shop.state() == ("edited", "not_reached")

    await shop.edit("src/page.js", "hide", "shown", by="bob")
    await shop.check(shop.problem())
    assert await shop.stop("bob") == "" and await shop.stop("ada")


async def test_a_journey_that_fails_in_another_way_verifies_nothing(mock_clock, shop):
    await break_the_cart(shop)
    await shop.edit("src/cart.js", BROKEN, ".first().price")
    verdict = await shop.check(shop.problem("TypeError: cart.items.first is not a function"))
    assert sorted(one.status for one in await shop.incidents()) == ["edited", "open"] and len(verdict.problems) == 1


async def test_one_mistake_is_one_incident_whatever_follows_from_it(mock_clock, shop):
    blank = Problem("The page has gone blank", kind="render", symptom=True)
    logged = Problem("The above error occurred in <Cart>", kind="console")
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(blank, logged, shop.problem())
    await shop.edit("src/theme.js", "red", "blue")
    await shop.run_check()
    assert "price" in (await shop.only()).message


async def test_each_failure_of_a_tool_is_an_incident_that_holds(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(Problem("No such member", "src/cart.js", 2), Problem("No such member", "src/page.js", 2))
    assert "2 failures in the last run of the project's checks" in await shop.stop()


@pytest.mark.parametrize(("routes", "outcome"), [(("GET /api/cart",), "verified"), (("GET /cart",), "not_reached")])
async def test_a_server_error_is_verified_by_its_route(mock_clock, shop, routes, outcome):
    frames = (Frame("app/views.py", 2, function="cart"),)
    await shop.edit("app/views.py", "eur", "usd")
    await shop.report("dev_server", Problem("KeyError: 'usd'", kind="server", frames=frames), complete=False)
    await shop.check(Problem("GET /api/cart failed with status 500", kind="request", route="GET /api/cart", status=500))
    assert "KeyError" in await shop.stop()
    await shop.edit("app/views.py", "usd", "eur")
    await shop.report("dev_server", scope=(), run="GET /api/cart")
    await shop.check(routes=routes)
    assert (await shop.only()).outcome == outcome


@pytest.mark.parametrize(("coverage", "is_held"), [(ALL_RAN, False), (TOTAL_SKIPPED, True), (ALL_RAN[1:], True)])
async def test_a_persons_error_holds_unless_the_check_ran_the_same_code_cleanly(mock_clock, shop, coverage, is_held):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw()
    await shop.check(coverage=coverage)
    assert bool(await shop.stop()) == is_held and await shop.state() == ("open", None)


async def test_a_persons_error_did_not_recur_when_the_check_passes_after_a_change(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw()
    await shop.edit("src/cart.js", BROKEN, SAFE)
    await shop.check()
    assert await shop.state() == ("fixed", "not_recurred")


@pytest.mark.parametrize(("status", "is_held"), [(404, True), (401, False)])
async def test_a_new_4xx_holds_unless_it_refuses_the_user(mock_clock, shop, status, is_held):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(shop.problem(f"GET /api/x failed with status {status}", kind="request", status=status))
    assert bool(await shop.stop()) == is_held


@pytest.mark.parametrize("is_old", [True, False])
async def test_a_servers_exception_takes_over_what_the_check_knew_of_its_5xx(mock_clock, unchecked_shop, is_old):
    shop = unchecked_shop
    failed = shop.problem("GET /cart failed", kind="request", route="GET /cart", status=500, stack="")
    await shop.check(*[failed] * is_old)
    await shop.edit("src/theme.js", "red", "blue")
    await shop.check(failed)
    await shop.report("dev_server", Problem("KeyError", "app/views.py", 2, kind="server"), complete=False)
    one = await shop.only()
    assert (one.message, one.confirmed, one.baseline) == ("KeyError", True, is_old)
    assert bool(await shop.stop()) != is_old


@pytest.mark.parametrize("is_checked", [True, False])
async def test_a_servers_error_about_a_half_made_change_holds_only_until_a_journey_passes(mock_clock, shop, is_checked):
    await shop.edit("app/views.py", "rates", "prices")
    await shop.report("dev_server", Problem("NameError: prices", "app/views.py", 2, kind="server"), complete=False)
    await shop.edit("src/theme.js", "red", "blue")
    shop.shows(obstacle="" if is_checked else "the browser is gone")
    assert bool(await shop.stop()) != is_checked


async def test_a_server_that_restarts_late_has_its_edit_blamed_and_its_fix_believed(mock_clock, shop):
    failed = Problem("KeyError: 'usd'", "app/views.py", 2, kind="server", route="GET /cart", status=500)
    await shop.edit("app/views.py", "eur", "usd")
    assert (await shop.check(stale={"app/views.py": 0})).verdict == "unchecked"
    await shop.check(failed, routes=())
    assert "You edited this file" in await shop.stop()

    await shop.edit("app/views.py", "usd", "eur")
    await shop.check(failed, routes=(), stale={"app/views.py": 1})
    await shop.check()
    assert await shop.state() == ("fixed", "verified")


async def test_a_file_that_is_merely_no_longer_loaded_does_not_compile_for_that(mock_clock, shop):
    await shop.edit("src/cart.js", "return", "return =")
    await shop.check(Problem("Unexpected token", "src/cart.js", 2, kind="compile"))
    await shop.edit("src/page.js", "total(cart)", "0")
    await shop.check(coverage=ALL_RAN[1:])
    assert await shop.state() == ("edited", "not_reached")


async def test_a_second_break_has_its_own_blame_where_another_page_keeps_the_incident_open(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.shows(shop.problem(), subject="about")
    await shop.check()
    await shop.edit("src/page.js", "total(cart)", "total(empty)")
    await shop.check(shop.problem())
    await shop.edit("src/page.js", "total(empty)", "total(full)")
    await shop.check()
    await shop.edit("src/page.js", "total(full)", "total(none)", by="bob")
    await shop.check(shop.problem())
    assert await shop.stop() == "" and await shop.stop("bob")


@pytest.mark.parametrize(("shown", "incidents"), [("Cannot find module './gone.js'", 1), (NO_PRICE, 2)])
async def test_a_compile_error_that_a_page_repeats_much_later_is_one_incident(mock_clock, shop, shown, incidents):
    await shop.edit("src/cart.js", "export", "import './gone.js';\nexport")
    await shop.report("dev_server", Problem("Cannot find module './gone.js'", "src/cart.js", 1, kind="compile"))
    await shop.kernel.advance(60)
    await shop.edit("src/page.js", "show", "draw")
    await shop.check(shop.problem(shown, stack=""))
    assert len(await shop.incidents()) == incidents
