"""What is new, old, flaky or fixed in the project's own checks, and when that holds a stop."""

import itertools

import pytest
from msgspec.structs import replace

from tests.plugins.check.app_check.scripted import reasons, seen
from tests.plugins.check.app_check.scripted_tools import TEST_FILE, TESTS, open_shop_with_tools, run_tests, verdicts
from tests.plugins.check.shop import BROKEN, NO_PRICE, SAFE
from vagus.bus.topics.briefing import Brief
from vagus.bus.topics.changes import MarkTree
from vagus.bus.topics.check import AwaitCheck
from vagus.bus.topics.incidents import DismissIncident, Frame
from vagus.bus.topics.probes import Observation
from vagus.bus.topics.problems import Problem, ProblemsReported

OLD = "def old():\n    return wrong(a)\n"
RED_TEST = "\ndef test_yen():\n    assert 'yen' in VIEWS\n"


async def break_the_test(shop, by="ada"):
    await shop.edit("app/views.py", "eur", "usd", by=by)


async def agent_runs_the_tests(shop):
    files = {path: (shop.root / path).read_text() for path in (TEST_FILE, "app/views.py")}
    shop.kernel.publish(ProblemsReported("pytest", run_tests(files).problems, run="pytest", conversation="ada"))
    await shop.incidents()


async def test_a_test_that_passed_before_holds_with_its_line_and_command_until_it_passes(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await break_the_test(shop)

        said = await shop.stop()
        assert f"{TEST_FILE}:2" in said and "Shown by: `pytest .`" in said and "You edited app/views.py" in said
        assert [earlier is None for name, earlier in shop.tools.tried if name == "pytest"] == [True, True, False]

        await shop.edit("app/views.py", "usd", "eur.usd")
        assert await shop.stop() == ""
        assert [one.outcome for one in await shop.incidents()] == ["verified"]


@pytest.mark.parametrize("mender", [None, "bob"])
async def test_undoing_the_fix_of_another_holds_though_the_file_is_as_it_once_was(mock_clock, root, mender):
    async with open_shop_with_tools(root, {"app/views.py": "def cart():\n    return rates['usd']\n"}) as shop:
        await shop.edit("app/views.py", "usd", "eur", by=mender)
        await shop.run_check()
        await break_the_test(shop)

        assert "no eur" in await shop.stop()


async def test_the_earlier_code_is_not_run_while_nothing_fails(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.edit("app/views.py", "rates", "prices")

        assert await shop.stop() == ""
        assert shop.tools.tried == [("mypy", None), ("pytest", None)]
        assert "mypy, pytest ran" in shop.notice
        assert "app/views.py: it was only type-checked; no test ran cart()" in shop.notice


@pytest.mark.parametrize(
    "edits",
    [
        [("app/old.py", "def old", "import os\n\ndef old")],
        [("app/old.py", "return wrong(a)", "return 1 + wrong(a)")],
        [("app/old.py", "wrong(a)", "wrong(renamed)")],
        [("app/old.py", "return wrong(a)", "return 1 + wrong(renamed)")],
        [("app/old.py", OLD, ""), ("app/new.py", "", OLD)],
        [("app/new.py", "", OLD), ("app/old.py", OLD, "")],
    ],
    ids=["moved down", "line edited", "name changed", "both", "moved to another file", "copied, then removed"],
)
async def test_an_old_error_stays_old(mock_clock, root, edits):
    async with open_shop_with_tools(root, {"app/old.py": OLD}) as shop:
        for edit in edits:
            await shop.edit(*edit)
            await shop.run_check()

        assert await shop.stop() == ""
        verdict = await shop.last_verdict()
        assert verdict.problems == () and verdict.checks[0].old == 1


async def test_of_two_errors_that_read_alike_the_one_in_the_new_line_holds(mock_clock, root):
    async with open_shop_with_tools(root, {"app/old.py": OLD}) as shop:
        await shop.edit("app/old.py", "def old", "def new():\n    return wrong(a)\n\ndef old")

        said = await shop.stop()
        assert "app/old.py:2" in said and "app/old.py:5" not in said


async def test_mending_an_old_error_does_not_excuse_another_of_its_kind(mock_clock, root):
    async with open_shop_with_tools(root, {"app/old.py": OLD + "\ndef other():\n    return 1\n"}) as shop:
        await shop.edit("app/old.py", "wrong(a)", "2")
        await shop.edit("app/old.py", "return 1", "return wrong(b)")

        assert "app/old.py:5" in await shop.stop()


async def test_a_document_that_a_test_reads_is_checked_too(mock_clock, root):
    async with open_shop_with_tools(root, {"tests/views.txt": "eur"}) as shop:
        shop.tools.checks["pytest"] = (
            "test",
            lambda files: run_tests(files | {"app/views.py": files["tests/views.txt"]}),
        )
        await shop.edit("tests/views.txt", "eur", "usd")

        assert "You edited tests/views.txt" in await shop.stop()


async def test_a_changed_test_that_no_check_runs_is_named(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.edit("e2e/test_login.py", "", TESTS)

        assert reasons(await shop.run_check()) == ["e2e/test_login.py: no check has run this test"]


async def test_removed_code_is_unchecked_if_only_a_linter_has_run(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        shop.tools.checks = {"ruff": ("lint", lambda files: Observation())}
        await shop.edit("app/views.py", "rates", "prices")
        (root / "src/theme.js").unlink()

        verdict = await shop.run_check()
        assert "src/theme.js: it was removed, and no type check or test has run since" in reasons(verdict)


async def test_a_check_is_not_broken_by_a_failure_that_was_dismissed(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await break_the_test(shop)
        [incident] = (await shop.run_check()).problems
        await shop.kernel.ask(DismissIncident(incident.id))

        assert verdicts(await shop.last_verdict())["pytest"] == "unchecked"


async def test_a_new_error_is_found_behind_a_thousand_old_ones(mock_clock, root):
    async with open_shop_with_tools(root, {"app/old.py": "".join(f"wrong(a{n}x)\n" for n in range(1000))}) as shop:
        await shop.edit("src/theme.js", "'red'", "wrong(blue)")

        assert "left 1 failure" in await shop.stop()
        assert (await shop.last_verdict()).checks[0].old == 1000 and len(await shop.incidents()) < 10


async def test_what_a_person_broke_before_the_conversation_is_old(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await break_the_test(shop, by=None)
        await shop.edit("app/views.py", "rates", "prices")

        assert await shop.stop() == ""
        assert (await shop.last_verdict()).checks[1].old == 1


async def test_what_a_pull_brings_after_the_agents_edit_holds_nothing(mock_clock, root):
    def fails_in_the_agents_function(files):
        frames = (Frame("src/page.js", 2), Frame(TEST_FILE, 2))
        found = run_tests(files)
        return replace(found, problems=tuple(replace(one, frames=frames) for one in found.problems))

    async with open_shop_with_tools(root) as shop:
        shop.tools.checks["pytest"] = "test", fails_in_the_agents_function
        await shop.edit("src/page.js", "total(cart)", "total(cart) + 1")
        await break_the_test(shop, by=None)

        assert await shop.stop() == ""
        assert verdicts(await shop.last_verdict())["pytest"] == "broken"


async def test_of_two_conversations_the_one_that_broke_it_is_held(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await break_the_test(shop, by="ada")
        await shop.edit("src/theme.js", "red", "blue", by="bob")

        assert await shop.stop("bob") == ""
        assert "no eur" in await shop.stop("ada")


async def test_a_test_that_passes_when_it_is_run_again_is_flaky(mock_clock, root):
    outcomes = itertools.chain(["usd"], itertools.repeat("eur"))
    async with open_shop_with_tools(root) as shop:
        shop.tools.checks["pytest"] = "test", lambda files: run_tests(files | {"app/views.py": next(outcomes)})
        await shop.edit("app/views.py", "rates", "prices")

        assert await shop.stop() == ""
        verdict = await shop.last_verdict()
        assert [one.message for one in verdict.flaky] == ["no eur"] and verdict.problems == ()


async def test_a_test_that_passed_earlier_and_now_fails_on_the_old_code_too_holds_nothing(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.run_check()
        shop.tools.checks["pytest"] = "test", lambda files: run_tests(files | {"app/views.py": "the database is down"})
        await shop.edit("app/views.py", "rates", "prices")

        assert await shop.stop() == ""


async def test_a_failure_that_cannot_be_compared_is_unchecked_with_the_cause(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        shop.tools.earlier_obstacle = "pytest had no copy to run in"
        await break_the_test(shop)

        assert await shop.stop() == ""
        assert "pytest has 1 failure that may be old: before the changes, pytest had no copy to run in" in shop.notice
        assert verdicts(await shop.last_verdict()) == {"mypy": "ok", "pytest": "unchecked"}


async def test_a_test_that_the_earlier_code_skipped_is_not_called_new(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        shop.tools.checks["pytest"] = "test", lambda files: replace(run_tests(files), passed=())
        await break_the_test(shop)

        assert await shop.stop() == ""
        assert "that test did not run" in shop.notice


async def test_a_tool_that_crashes_is_unchecked_and_is_not_tried_again(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        shop.tools.checks["mypy"] = "types", lambda files: Observation(obstacle="mypy ended with status 2")
        await shop.edit("app/views.py", "rates", "prices")

        assert await shop.stop() == ""
        verdict = await shop.last_verdict()
        assert verdict.checks[0].reason in reasons(verdict) and verdict.checks[0].reason == "mypy ended with status 2"
        assert shop.tools.tried.count(("mypy", None)) == 1


async def test_removing_the_failing_test_proves_no_fix(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await break_the_test(shop)
        await shop.stop()
        await shop.edit(TEST_FILE, "def test_cart", "def no_longer_a_test")

        assert await shop.stop() == ""
        assert [one.outcome for one in await shop.incidents()] == ["not_reached"]


async def test_a_red_test_that_the_agent_wrote_and_saw_is_told_to_the_person(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await agent_runs_the_tests(shop)
        await shop.edit(TEST_FILE, "VIEWS\n", "VIEWS\n" + RED_TEST)
        await agent_runs_the_tests(shop)

        assert await shop.stop() == ""
        assert f'left a test of its own failing, and has seen that: "no yen" at {TEST_FILE}:5' in shop.notice


async def test_a_red_test_is_the_agents_own_also_if_it_saw_only_the_summary(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.edit(TEST_FILE, "VIEWS\n", "VIEWS\n" + RED_TEST)
        summary = Problem("no y...", TEST_FILE, 4, kind="command", part=f"{TEST_FILE}::test_yen")
        shop.kernel.publish(ProblemsReported("pytest", (summary,), run="pytest", conversation="ada"))

        assert await shop.stop() == "" and len(await shop.incidents()) == 1


async def test_renaming_its_file_does_not_make_a_test_the_agents_own(mock_clock, root):
    async with open_shop_with_tools(root, {"tests/test_old.py": TESTS + RED_TEST.replace("'yen'", "'rates'")}) as shop:
        moved = (root / "tests/test_old.py").read_text()
        (root / TEST_FILE).unlink()
        await shop.kernel.ask(MarkTree())
        async with shop.running(f"mv tests/test_old.py {TEST_FILE}"):
            (root / "tests/test_old.py").unlink()
            await shop.save(root / TEST_FILE, moved)
        await break_the_test(shop)
        await agent_runs_the_tests(shop)

        assert "no eur" in await shop.stop()


async def test_a_red_test_that_the_agent_wrote_and_never_ran_holds(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.edit(TEST_FILE, "VIEWS\n", "VIEWS\n" + RED_TEST)

        assert "no yen" in await shop.stop()


async def test_a_red_test_of_its_own_does_not_excuse_one_that_the_agent_broke(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.edit(TEST_FILE, "VIEWS\n", "VIEWS\n" + RED_TEST)
        await break_the_test(shop)
        await agent_runs_the_tests(shop)

        said = await shop.stop()
        assert "no eur" in said and "no yen" not in said


async def test_one_small_edit_that_fails_the_types_a_test_and_the_page_is_one_incident(mock_clock, root):
    async with open_shop_with_tools(root, has_pages=True) as shop:
        await shop.run_check()
        shop.shows(Problem("KeyError: 'usd'", kind="server", frames=(Frame("app/views.py", 2),), route="GET /cart"))
        await shop.edit("app/views.py", "rates['eur']", "wrong(usd)")

        said = await shop.stop()
        assert all(words in said for words in ("KeyError", "'usd' is wrong", "no eur"))
        [incident] = await shop.incidents()

        shop.shows()
        await shop.edit("app/views.py", "wrong(usd)", "usd")
        await shop.stop()
        assert [(one.id, one.message, one.status) for one in await shop.incidents()] == [
            (incident.id, "no eur", "open")
        ]


async def test_errors_in_one_line_are_one_incident_however_large_the_edit(mock_clock, root):
    async with open_shop_with_tools(root, has_pages=True) as shop:
        await shop.run_check()
        shop.shows(Problem(NO_PRICE, kind="runtime", frames=(Frame("src/cart.js", 2),)))
        await shop.edit("src/cart.js", f"{SAFE};\n}}", f"{BROKEN} + wrong(a);\n}}" + "\n" * 9 + "wrong(b)")

        await shop.stop()
        assert sorted(one.location.line for one in await shop.incidents()) == [2, 12]


async def test_an_error_that_only_reads_like_a_part_of_an_incident_is_another(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.edit("app/views.py", "rates['eur']", "wrong(usd)")
        await shop.stop()
        await shop.edit(TEST_FILE, "VIEWS\n", "VIEWS\n" + RED_TEST.replace("'yen' in VIEWS", "'eur' in views"))

        assert f"{TEST_FILE}:5" in await shop.stop()
        assert len(await shop.incidents()) == 2


async def test_a_slow_check_does_not_keep_the_journeys_from_their_next_round(mock_clock, root):
    async with open_shop_with_tools(root, has_pages=True) as shop:
        await shop.run_check()
        shop.tools.seconds["mypy"] = 100
        shop.shows(Problem(NO_PRICE, kind="runtime", frames=(Frame("src/cart.js", 2),)))
        shop.script.subjects = {"first": seen(), **shop.script.subjects}
        shop.script.fields["cart"] = {"after": ("first",)}
        await shop.edit("src/cart.js", SAFE, BROKEN)

        assert NO_PRICE in await shop.stop()


async def test_a_newer_edit_cancels_the_run(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        shop.tools.seconds["mypy"] = 100
        await shop.edit("app/views.py", "rates", "prices")
        await shop.stop()
        shop.tools.seconds["mypy"] = 1
        await break_the_test(shop)

        assert "no eur" in await shop.stop()
        assert shop.tools.abandoned == ["mypy"]


async def test_further_tests_run_after_the_stop_and_their_failure_arrives_late(mock_clock, root, monkeypatch):
    monkeypatch.setattr("vagus.plugins.check.app_check.actor.is_worth_watching", lambda actor: True)
    async with open_shop_with_tools(root) as shop:
        shop.tools.when["pytest"] = "late"
        await shop.kernel.ask(Brief("claude", "ada", "prompt"))
        await break_the_test(shop)
        await shop.kernel.advance(60)
        assert shop.tools.tried == [("mypy", None)]

        assert await shop.stop() == "" and "The check goes on." in shop.notice
        await shop.kernel.ask(AwaitCheck())
        told = (await shop.kernel.ask(Brief("claude", "ada", "prompt"))).text
        assert "found after your last stop" in told and "no eur" in told


async def test_between_edits_the_agent_hears_of_a_failure_only_at_a_pause(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        await shop.edit("app/views.py", "rates", "wrong(a)")
        await shop.run_check()

        assert (await shop.kernel.ask(Brief("claude", "ada", "after_tool", files=("app/views.py",)))).text == ""
        assert "'a' is wrong" in (await shop.kernel.ask(Brief("claude", "ada", "after_tool"))).text


async def test_a_passing_check_is_not_current_once_a_test_has_changed(mock_clock, root):
    async with open_shop_with_tools(root) as shop:
        assert verdicts(await shop.run_check()) == {"mypy": "ok", "pytest": "ok"}
        await shop.edit(TEST_FILE, "'eur'", "'rates'")

        assert verdicts(await shop.last_verdict()) == {"mypy": "unchecked", "pytest": "unchecked"}
