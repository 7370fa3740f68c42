"""Holds, blame and proof, where the check has run."""

import time

import pytest

from tests.plugins.check.incident_tracker.shop import ALL_RAN, BROKEN, NO_PRICE, SAFE
from vagus.bus.topics.incidents import Frame, ListIncidents
from vagus.bus.topics.problems import FileCoverage, Problem


async def break_the_cart(shop):
    await shop.check(baseline=True)
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(shop.problem())


async def test_a_new_problem_holds_once_is_verified_and_holds_again_when_it_regresses(shop):
    await break_the_cart(shop)
    assert await shop.stop("somebody else") == ""
    held = await shop.stop()
    assert 'src/cart.js:2 in total()   "return cart.items[0].price;"' in held and "You edited this file" in held
    assert await shop.stop() == ""

    await shop.edit("src/cart.js", BROKEN, SAFE)
    await shop.check()
    assert "verified as fixed at src/cart.js:2" in await shop.told()
    detail = await shop.detail()
    assert detail.proof == "The journey to /cart passes, and total() ran again."
    assert "+  return cart.items[0].price;" in detail.blamed[0].diff
    assert "+  return cart.items[0]?.price;" in detail.fix[0].diff
    assert (await shop.kernel.ask(ListIncidents(checked=True))).incidents == ()

    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(shop.problem())
    assert "regressed" in await shop.stop() and await shop.stop() == ""


async def test_an_old_problem_stays_old_when_its_line_is_rewritten_or_moved(shop):
    await shop.check(shop.problem(), baseline=True)
    await shop.edit("src/cart.js", "cart", "basket")
    await shop.check(shop.problem())
    await shop.edit("src/theme.js", "'red'", "cart.items[0].price")
    await shop.check(shop.problem(stack=shop.stack(("moved", "src/theme.js", 1))))
    assert {(one.baseline, one.edit) for one in await shop.incidents()} == {(True, None)}
    assert await shop.stop() == await shop.told() == ""


@pytest.mark.parametrize(("old", "new", "is_held"), [(SAFE, BROKEN, True), ("total(cart)", "total(cart, tax)", False)])
async def test_a_late_baseline_excuses_all_but_a_line_that_was_just_written(shop, old, new, is_held):
    await shop.edit("src/cart.js", old, new)
    await shop.check(shop.problem(), baseline=True)
    assert bool(await shop.stop()) == is_held


async def test_a_problem_of_one_run_is_not_told_and_is_forgotten(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(shop.problem(confirmed=False))
    assert await shop.stop() == await shop.told() == ""
    await shop.edit("src/theme.js", "red", "blue")
    await shop.check()
    assert await shop.incidents() == ()


@pytest.mark.parametrize(
    ("message", "place", "blamed"),
    [
        (NO_PRICE, ("total", "src/cart.js", 1), ["src/cart.js"]),
        ("The requested module '/src/theme.js' has no such export", None, ["src/theme.js"]),
        (NO_PRICE, ("cart", "app/views.py", 1), ["src/cart.js", "src/page.js"]),
    ],
    ids=["in the stack", "named", "ran"],
)
async def test_blame_goes_to_the_strongest_evidence(shop, message, place, blamed):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit("src/theme.js", "red", "blue")
    await shop.check(shop.problem(message, stack=shop.stack(place) if place else ""))
    assert [edit.path for edit in (await shop.only()).suspects] == blamed


async def test_without_evidence_all_changes_are_named_but_none_that_was_undone_or_only_a_comment(shop):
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
async def test_somebody_elses_mistake_holds_no_stop_of_ours(shop, other):
    await shop.edit("src/cart.js", "}\n", "}\nexport const tax = 1;\n")
    await shop.edit("src/page.js", "show", "draw")
    await shop.edit("src/cart.js", SAFE, BROKEN, by=other)
    await shop.check(shop.problem(stack=shop.stack(("total", "src/cart.js", 2))))
    assert await shop.stop() == "" and bool(await shop.stop("bob")) == bool(other)


async def test_a_harmless_edit_afterwards_does_not_lift_the_hold_but_an_untried_fix_does(shop):
    await break_the_cart(shop)
    await shop.edit("src/cart.js", BROKEN, "?.[0]?.price")
    assert await shop.stop() == ""
    await shop.check(shop.problem())
    await shop.edit("src/theme.js", "red", "blue")
    await shop.edit("src/cart.js", "export", "// Adds up.\nexport")
    assert "src/cart.js:3" in await shop.stop()


async def test_a_problem_that_another_hid_is_blamed_on_its_own_edit(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.edit("src/theme.js", "= 'red'", "= = 'red'")
    await shop.check(Problem("Unexpected token", "src/theme.js", 1, kind="compile", confirmed=True), coverage=())
    await shop.edit("src/theme.js", "= =", "=")
    await shop.check(shop.problem())
    assert "You edited this file" in await shop.stop()


@pytest.mark.parametrize(
    ("edit", "run", "state"),
    [
        (("src/cart.js", "export", "// Fixed.\nexport"), {}, ("edited", None)),
        (("src/cart.js", BROKEN, SAFE), {"complete": False}, ("edited", None)),
        (
            ("src/page.js", "total(cart)", "0"),
            {"coverage": (FileCoverage("src/cart.js", (), ("total",)),)},
            ("edited", "not_reached"),
        ),
        (
            ("src/page.js", "total(cart)", "0"),
            {"coverage": (FileCoverage("src/cart.js", (), ("outer",)),)},
            ("edited", "not_reached"),
        ),
        (("src/page.js", "total(cart)", "0"), {"coverage": ALL_RAN[1:]}, ("edited", "not_reached")),
        (("src/page.js", "total(cart)", "total(full)"), {}, ("fixed", "verified")),
        (
            ("src/cart.js", "total(cart) {\n  return cart.items[0].price", "sum() {\n  return 0"),
            {"coverage": (FileCoverage("src/cart.js", ("sum",)),)},
            ("fixed", "verified"),
        ),
    ],
    ids=["a comment", "cut short", "not called", "inside one not called", "not loaded", "its caller", "gone"],
)
async def test_only_a_real_change_and_a_run_of_the_function_verify_a_fix(shop, edit, run, state):
    await break_the_cart(shop)
    await shop.told()
    await shop.edit(*edit)
    await shop.check(**run)
    await shop.click()
    assert await shop.state() == state
    told = await shop.told()
    assert ("verified as fixed" in told, "no longer reached" in told) == (
        state[1] == "verified",
        state[1] == "not_reached",
    )


async def test_a_journey_that_fails_in_another_way_verifies_nothing(shop):
    await break_the_cart(shop)
    await shop.edit("src/cart.js", BROKEN, ".first().price")
    await shop.check(shop.problem("TypeError: cart.items.first is not a function"))
    assert sorted(one.status for one in await shop.incidents()) == ["edited", "open"]


@pytest.mark.parametrize(("routes", "outcome"), [(("GET /api/cart",), "verified"), (("GET /cart",), "not_reached")])
async def test_a_server_error_is_verified_by_its_route(shop, routes, outcome):
    started, frames = time.time(), (Frame("app/views.py", 2, function="cart"),)
    await shop.edit("app/views.py", "eur", "usd")
    await shop.report("dev_server", Problem("KeyError: 'usd'", kind="server", frames=frames), complete=False)
    failed = Problem(
        "GET /api/cart failed with status 500", kind="request", route="GET /api/cart", status=500, confirmed=True
    )
    await shop.check(failed, started=started)
    assert "KeyError" in await shop.stop()
    await shop.edit("app/views.py", "usd", "eur")
    await shop.report("dev_server", scope=(), run="GET /api/cart")
    await shop.check(routes=routes)
    assert (await shop.only()).outcome == outcome


@pytest.mark.parametrize(("coverage", "is_held"), [(ALL_RAN, False), (ALL_RAN[1:], True)])
async def test_a_persons_error_holds_unless_the_check_ran_the_same_code_cleanly(shop, coverage, is_held):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw()
    await shop.check(coverage=coverage)
    assert bool(await shop.stop()) == is_held and await shop.state() == ("open", None)


@pytest.mark.parametrize(("status", "is_held"), [(404, True), (401, False)])
async def test_a_new_4xx_holds_unless_it_refuses_the_user(shop, status, is_held):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(shop.problem(f"GET /api/x failed with status {status}", kind="request", status=status))
    assert bool(await shop.stop()) == is_held


@pytest.mark.parametrize("baseline", [True, False])
async def test_a_servers_exception_takes_over_what_the_check_knew_of_its_5xx(shop, baseline):
    await shop.edit("src/theme.js", "red", "blue")
    await shop.check(
        shop.problem("GET /cart failed", kind="request", route="GET /cart", status=500, stack=""), baseline=baseline
    )
    await shop.report("dev_server", Problem("KeyError", "app/views.py", 2, kind="server"), complete=False)
    one = await shop.only()
    assert (one.message, one.confirmed, one.baseline, bool(await shop.stop())) == (
        "KeyError",
        True,
        baseline,
        not baseline,
    )


async def test_two_exceptions_of_a_server_stay_two(shop):
    await shop.check(shop.problem("ValueError: no tax", kind="server", route="GET /cart", status=500))
    await shop.report("dev_server", Problem("KeyError", "app/views.py", 2, kind="server"), complete=False)
    assert len(await shop.incidents()) == 2


@pytest.mark.parametrize("is_checked", [True, False])
async def test_a_servers_error_about_a_half_made_change_holds_only_until_a_journey_passes(shop, is_checked):
    await shop.edit("app/views.py", "rates", "prices")
    await shop.report("dev_server", Problem("NameError: prices", "app/views.py", 2, kind="server"), complete=False)
    await shop.edit("src/theme.js", "red", "blue")
    if is_checked:
        await shop.check()
    assert bool(await shop.stop()) != is_checked
