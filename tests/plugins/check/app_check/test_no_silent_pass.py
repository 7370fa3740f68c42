"""Whatever keeps vagus from telling is said, and an outdated verdict is never green."""

import shutil

import pytest
import trio

from tests.plugins.check.app_check.scripted import Script, in_turn, open_checked_shop, reasons, results, seen
from tests.plugins.check.shop import BROKEN, SAFE
from tests.support.project import commit
from vagus import Actor, answers
from vagus.bus.topics.briefing import ListStops
from vagus.bus.topics.changes import MarkTree
from vagus.bus.topics.incidents import DismissIncident
from vagus.bus.topics.probes import ListSubjects, Subject, Subjects, TrySubject
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.app_check import plan
from vagus.plugins.tree.change_tracker import listing


async def hang(*_):
    await trio.sleep_forever()


def crash(*_, **__):
    raise ValueError("Invalid IPv6 URL")


@pytest.mark.parametrize("part", ["listing", "try", "plan"])
async def test_a_fault_inside_vagus_is_said_at_the_stop(mock_clock, shop, monkeypatch, part):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    if part == "listing":
        shop.script.listing_for = crash
    elif part == "try":
        shop.script.subjects["cart"] = crash
    else:
        monkeypatch.setattr(plan, "compare", crash)
    said = "the check failed" if part == "plan" else "the plugin scripted failed"
    assert await shop.stop() == "" and f"Unchecked: {said}" in shop.notice
    assert (await shop.last_verdict()).verdict == "unchecked"
    [stop] = await shop.kernel.ask(ListStops())
    assert stop.outcome == "unchecked"


async def test_a_change_that_a_broken_probe_never_heard_of_is_tried_once_it_works(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.script.listing_for = crash
    await shop.stop()
    del shop.script.listing_for
    shop.shows(shop.problem())
    assert "src/cart.js:2" in await shop.stop()


async def test_a_spent_budget_is_said_and_the_problem_holds_the_next_stop(mock_clock, shop):
    shop.script.seconds = 10
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem())
    assert await shop.stop() == "" and "the budget of 15 s was spent" in shop.notice
    verdict = await shop.last_verdict()
    assert (verdict.verdict, results(verdict)) == ("unchecked", {"cart": "not_run"})
    assert "src/cart.js:2" in await shop.stop()


async def test_a_problem_is_confirmed_before_the_other_subjects_are_tried(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.script.subjects |= {f"page {number}": seen() for number in range(30)}
    await shop.check()
    shop.script.seconds = 2
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem())
    assert "src/cart.js:2" in await shop.stop() and "the budget" in shop.notice


async def test_a_slow_change_tracker_loses_no_hold(mock_clock, shop, monkeypatch):
    async def slowly(*arguments, answer=listing.list_changes):
        await trio.sleep(1.5)
        return await answer(*arguments)

    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem())
    monkeypatch.setattr(listing, "list_changes", slowly)
    assert "src/cart.js:2" in await shop.stop(wait=20)


async def test_a_change_tracker_that_is_too_slow_is_named(mock_clock, shop, monkeypatch):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.told()
    monkeypatch.setattr(listing, "list_changes", hang)
    assert await shop.stop() == "" and "Unchecked" in shop.notice and "change_tracker" in shop.notice


async def test_a_large_merge_after_the_mistake_loses_no_hold(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    commit(shop.root, {f"vendor/part{number}.js": f"export const part = {number};\n" for number in range(5100)})
    await shop.kernel.ask(MarkTree(), timeout=300)
    shop.shows(shop.problem())
    assert "You edited this file" in await shop.stop()


async def test_a_restart_turns_no_outdated_verdict_green(root, tmp_path, mock_clock):
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        await shop.check()
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        assert (await shop.last_verdict()).verdict == "ok"
    (root / "src/cart.js").write_text("export function total() {}\n")
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        verdict = await shop.last_verdict()
    assert (verdict.verdict, verdict.stale, results(verdict)) == ("unchecked", True, {"cart": "not_run"})


async def test_the_last_good_run_outlasts_a_restart(root, tmp_path, mock_clock):
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        await shop.check()
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        await shop.edit("src/page.js", "show", "draw")
        shop.shows(shop.problem())
        assert "src/cart.js:2" in await shop.stop()


async def test_a_lost_change_history_is_said_and_makes_no_break_old(root, tmp_path, mock_clock):
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        await shop.edit("src/page.js", "show", "draw")
        await shop.check()
    for file in (tmp_path / "state").rglob("change_tracker.sqlite*"):
        file.unlink()
    shutil.copy(root / "src/page.js", root / "src/cart.js")
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        assert (await shop.last_verdict()).verdict == "unchecked"
        assert "the record of changes was lost" in reasons(await shop.check())[0]
        assert (await shop.check(shop.problem())).verdict == "broken"


async def test_the_verdict_follows_a_dismissal_and_its_undo(mock_clock, shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    [problem] = (await shop.check(shop.problem())).problems
    await shop.kernel.ask(DismissIncident(problem.id))
    assert (await shop.run_check()).verdict == (await shop.last_verdict()).verdict == "ok"
    await shop.kernel.ask(DismissIncident(problem.id, undo=True))
    assert (await shop.last_verdict()).verdict == "broken"


async def test_a_project_that_no_probe_applies_to_hears_nothing_at_a_stop(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.script.subjects, shop.script.listing = {}, {"obstacle": "no dev server was found", "applies": False}
    await shop.edit("src/cart.js", SAFE, BROKEN)
    assert await shop.stop() == shop.notice == "" and await shop.last_verdict() is None
    assert reasons(await shop.run_check()) == ["no dev server was found"]


@pytest.mark.parametrize("plugin", ["change_tracker", "incident_tracker"])
async def test_the_check_names_a_plugin_that_it_needs_and_that_is_off(root, mock_clock, plugin):
    async with open_checked_shop(root, settings={plugin: {"enabled": False}}) as shop:
        verdict = await shop.run_check()
    assert verdict.verdict == "unchecked" and f"plugin {plugin} is switched off" in reasons(verdict)[0]


async def test_a_probe_that_calls_every_subject_touched_does_not_keep_the_check_going(root, mock_clock):
    class Eager(Actor):
        @answers(ListSubjects)
        def subjects(self, query):
            return Subjects("eager", (Subject("all", touched=True),))

        @answers(TrySubject)
        def attempt(self, query):
            return seen() if query.probe == "eager" else None

    async with open_checked_shop(root, Eager) as shop:
        assert results(await shop.check()) == {"cart": "passed", "all": "passed"}


async def test_subjects_run_in_their_order_and_one_that_is_not_ready_is_named(root, mock_clock):
    script = Script()
    script.subjects = {"pay": seen(), "cart": seen(), "refund": seen()}
    script.fields = {"pay": {"after": ("cart",)}, "refund": {"ready": False}}
    async with open_checked_shop(root, script=script) as shop:
        assert reasons(await shop.run_check()) == ["1 journey could not be tried yet, such as refund"]
    assert script.tried == ["cart", "pay"]


async def test_no_secret_of_a_probes_is_stored_or_told(root, tmp_path, mock_clock):
    secret = "sk-ant-api03-" + "Zx9Qw8Er7T" * 5
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        shop.script.subjects[f"GET /?key={secret}"] = seen()
        shop.script.fields["cart"] = {"name": f"/cart?key={secret}"}
        problem = shop.problem(f"Bad key {secret}", route=f"GET /{secret}", step=secret)
        verdict = await shop.check(problem, routes=(f"GET /{secret}",), limits=(secret,), inputs={secret: "a"})
    stored = b"".join(file.read_bytes() for file in (tmp_path / "state").rglob("*.sqlite*"))
    assert b"Bad key" in stored and secret.encode() not in stored and secret not in repr(verdict)


async def test_a_dismissed_problem_hides_no_later_exception(mock_clock, shop):
    missing = shop.problem("GET /logo.json failed with status 404", kind="request", status=404)
    await shop.edit("src/page.js", "show", "draw", by="bob")
    [problem] = (await shop.check(missing)).problems
    await shop.kernel.ask(DismissIncident(problem.id))
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(missing, shop.problem())
    assert "price" in await shop.stop()


async def test_two_errors_that_race_are_not_flaky_if_every_try_fails(mock_clock, shop):
    errors = shop.problem(), shop.problem("TypeError: cart.pay is not a function")
    shop.script.subjects["cart"] = in_turn(seen(*errors), seen(*reversed(errors)))
    await shop.edit("src/page.js", "show", "draw")
    assert await shop.stop() and (await shop.last_verdict()).flaky == ()


async def test_many_old_problems_do_not_crowd_out_a_new_one(mock_clock, unchecked_shop):
    shop = unchecked_shop
    for name in ("src/page.js", "src/theme.js"):
        shop.shows(*(Problem(f"No member {'x' * number}", name, 1) for number in range(110)), subject=name)
    await shop.check()
    await shop.edit("src/cart.js", SAFE, BROKEN)
    assert (await shop.check(shop.problem())).verdict == "broken"


@pytest.mark.parametrize("path", ["Pages/Cart.cshtml", "app/.server/db.ts", "app/views/setup.py"])
async def test_code_with_an_unusual_name_needs_a_run_too(mock_clock, shop, path):
    await shop.edit(path, "", "charge(1)\n")
    assert await shop.stop() == "" and f"Unchecked: {path}" in shop.notice


async def test_data_that_the_app_writes_does_not_have_a_failure_tried_again(mock_clock, shop):
    shop.script.reads["cart"] = ["src/cart.js"]
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.check(shop.problem())
    await shop.edit("visits.json", "", "[1]", by=None)
    assert await shop.stop() and len(shop.script.tried) == 2


async def test_an_untried_fix_holds_nothing_after_a_restart(root, tmp_path, mock_clock):
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        await shop.edit("src/cart.js", SAFE, BROKEN)
        await shop.check(shop.problem())
        await shop.edit("src/cart.js", BROKEN, "?.[0]?.price")
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        shop.script.subjects, shop.script.listing = {}, {"obstacle": "no dev server was found"}
        assert await shop.stop() == "" and "no dev server" in shop.notice
