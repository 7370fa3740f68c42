"""Holds, blame and closing, from what a person's page or a server reports."""

import time

import pytest
from msgspec.structs import replace

from tests.plugins.check.shop import BROKEN, FILES, NO_PRICE, SAFE, open_shop
from tests.support.project import commit
from vagus import Refused
from vagus.bus.topics.browser import ErrorsRecorded
from vagus.bus.topics.incidents import DismissIncident, Frame, InspectIncident, ListFloodMessages, ListIncidents
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.incident_tracker import ledger

IN_THE_VIEW = (Frame("app/views.py", 2, function="cart"),)


def word(number):
    """Numbers in a message do not make it a different one."""
    return "".join("ghijklmnop"[int(digit)] for digit in str(number)) + "word"


@pytest.mark.parametrize(
    ("report", "is_held"),
    [
        ({}, True),
        ({"message": "GET /api/cart failed with status 500", "kind": "request"}, True),
        ({"message": "Unexpected token", "kind": "compile", "file": "src/cart.js", "line": 2}, True),
        ({"message": "POST /login failed with status 401", "kind": "request"}, False),
        ({"message": "GET /old.json failed with status 404", "kind": "request"}, False),
        ({"error_type": "console"}, False),
        ({"trigger": "update"}, False),
    ],
    ids=["exception", "5xx", "compile", "401", "404", "console", "hot update"],
)
async def test_only_a_fault_holds_the_stop(shop, report, is_held):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw(**report)
    assert bool(await shop.stop()) == is_held


async def test_a_dead_click_and_a_logged_line_are_told_and_hold_nothing(shop):
    await shop.edit("app/views.py", "eur", "usd")
    await shop.click("dead_click")
    await shop.report("sdk", Problem("the queue is down", kind="server", frames=IN_THE_VIEW, logged=True))
    assert await shop.stop() == "" and "2 new problems" in await shop.told()


async def test_an_error_from_before_the_edit_or_from_a_page_without_it_holds_nothing(shop):
    await shop.throw("TypeError: old")
    stale = replace(shop.page(), code_at=time.time() * 1000 - 5000)
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw("TypeError: old")
    await shop.throw(page=stale)
    assert await shop.stop() == "" and [one.edit for one in await shop.incidents()] == [None, None]


async def test_an_undone_edit_of_an_earlier_conversation_takes_no_blame(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN, by="earlier")
    await shop.edit("src/cart.js", BROKEN, SAFE, by="earlier")
    await shop.edit("src/theme.js", "red", "blue")
    await shop.throw()
    assert [(edit.path, edit.conversation) for edit in (await shop.only()).suspects] == [("src/theme.js", "ada")]


async def test_a_change_from_before_the_last_good_click_takes_no_blame(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN, by="earlier")
    await shop.click()
    await shop.edit("src/theme.js", "red", "blue")
    await shop.throw()
    assert await shop.stop("earlier") == "" and "You edited src/theme.js" in await shop.stop()


async def test_a_clean_click_says_only_that_it_did_not_recur_and_a_regression_holds_again(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw()
    assert await shop.stop()
    await shop.edit("src/cart.js", "export", "// Fixed.\nexport")
    await shop.click()
    assert await shop.state() == ("edited", None)

    await shop.edit("src/cart.js", BROKEN, SAFE)
    await shop.click()
    told = await shop.told()
    assert await shop.state() == ("fixed", "not_recurred") and "did not recur" in told and "verified" not in told

    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw(stack=shop.stack(("total", "src/cart.js", 3)))
    assert "regressed" in await shop.stop()


async def test_what_a_hot_update_threw_closes_at_a_clean_load_and_holds_if_a_load_throws_it(shop):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    await shop.throw(trigger="update")
    await shop.settle("update")
    assert await shop.state() == ("open", None)
    await shop.settle("load")
    assert await shop.state() == ("fixed", "not_recurred")

    await shop.throw("TypeError: another", trigger="update")
    await shop.throw("TypeError: another", trigger="load")
    await shop.settle("load")
    assert "another" in await shop.stop()


@pytest.mark.parametrize("order", ["page output sdk", "sdk page output", "output sdk page"])
async def test_a_page_a_servers_output_and_an_sdk_report_one_incident(shop, order):
    for source in order.split() * 2:
        if source == "page":
            await shop.throw("GET /api/cart failed with status 500", kind="request")
        elif source == "sdk":
            problem = Problem("KeyError: 'eur'", kind="server", frames=IN_THE_VIEW, route="shop.cart")
            await shop.report("sdk", problem, complete=False)
        else:
            problem = Problem("builtins.KeyError: 'eur'", kind="server", frames=IN_THE_VIEW, route="GET /api/cart")
            await shop.report("dev_server", problem, complete=False)
    one = await shop.only()
    assert (one.kind, one.count, one.location.file, one.action.name) == ("server", 2, "app/views.py", "Pay")


async def test_a_5xx_of_another_route_is_another_incident(shop):
    await shop.report("dev_server", Problem("KeyError", kind="server", route="GET /api/cart"), complete=False)
    await shop.throw("GET /api/users failed with status 500", kind="request")
    assert len(await shop.incidents()) == 2


async def test_an_error_that_is_logged_thrown_and_rendered_on_the_server_is_one_incident(shop):
    await shop.throw(f"Render failed: {NO_PRICE}", error_type="console")
    await shop.throw()
    await shop.report("dev_server", Problem(NO_PRICE, kind="server", stack=shop.stack()), complete=False)
    assert (await shop.only()).kind == "runtime"


async def test_a_compile_error_is_one_incident_with_the_modules_that_it_keeps_from_loading(shop):
    await shop.throw("TypeError: Failed to fetch dynamically imported module: /src/cart.js", stack="")
    await shop.throw("Unexpected token", kind="compile", file="src/cart.js", line=2)
    problem = Problem("[PARSE_ERROR] Expected a semicolon", "src/cart.js", 2, kind="compile")
    await shop.report("dev_server", problem, scope=(), run="compile")
    assert (await shop.only()).kind == "compile"
    await shop.report("dev_server", scope=(), run="compile")
    assert await shop.state() == ("fixed", "verified")


async def test_a_lines_flood_is_one_incident_and_hides_nothing(shop):
    noisy = shop.stack(("tick", "src/theme.js", 1))
    flood = [shop.error(f"bad {word(number)}", stack=noisy) for number in range(250)]
    shop.kernel.publish(ErrorsRecorded((*flood[:100], shop.error(), *flood[100:])))
    assert sorted((one.count, one.flood) for one in await shop.incidents()) == [(1, False), (250, True)]
    headline, first, *_ = (await shop.told()).split("\n")
    assert "2 new problems" in headline and "price" in first


async def test_what_was_counted_but_not_listed_is_told_at_the_next_hooks(shop):
    errors = [shop.error(f"bad {word(number)}", stack="", count=number + 1) for number in range(7)]
    shop.kernel.publish(ErrorsRecorded((*errors, shop.error())))
    briefings = [await shop.told() for _ in range(4)]
    listed = [line.split('"')[1] for text in briefings for line in text.split("\n") if line.startswith('"')]
    assert listed == [NO_PRICE, *(error.message for error in reversed(errors))] and briefings[3] == ""


async def test_a_crowd_of_errors_does_not_evict_a_real_bug(shop, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_INCIDENTS", 50)
    await shop.throw()
    shop.kernel.publish(ErrorsRecorded(tuple(shop.error(word(number), stack="") for number in range(300))))
    messages = [one.message for one in await shop.incidents()]
    assert len(messages) <= 50 and NO_PRICE in messages


async def test_a_crowd_spares_what_is_being_read_and_its_evictions_are_counted_for_good(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_INCIDENTS", 50)
    root = tmp_path.resolve() / "shop"
    commit(root, FILES)
    crowd = [word(number) for number in range(100)]
    async with open_shop(root, state=tmp_path / "state") as shop:
        shop.kernel.publish(ErrorsRecorded(tuple(shop.error(message, stack="") for message in crowd[:50])))
        [newest] = (await shop.kernel.ask(ListIncidents(text=crowd[49]))).incidents
        await shop.kernel.ask(InspectIncident(newest.id))
        shop.kernel.publish(ErrorsRecorded(tuple(shop.error(message, stack="") for message in crowd[50:])))
        assert newest in await shop.incidents()
    async with open_shop(root, state=tmp_path / "state") as shop:
        found = await shop.kernel.ask(ListIncidents())
        assert (found.total, found.evicted) == (50, 50)


async def test_a_floods_messages_and_merged_ids_outlast_a_restart_and_such_an_id_dismisses_nothing(tmp_path):
    root = tmp_path.resolve() / "shop"
    commit(root, FILES)
    async with open_shop(root, state=tmp_path / "state") as shop:
        errors = [shop.error(f"bad {word(number)}") for number in (*range(12), 1, 11)]
        shop.kernel.publish(ErrorsRecorded(tuple(errors[:2])))
        [second] = (await shop.kernel.ask(ListIncidents(text=errors[1].message))).incidents
        shop.kernel.publish(ErrorsRecorded(tuple(errors[2:])))
        flood = await shop.only()
    async with open_shop(root, state=tmp_path / "state") as shop:
        found = await shop.kernel.ask(ListFloodMessages(flood.id))
        assert [one.count for one in found.messages] == [1, 2, *[1] * 9, 2] and found.not_kept == 0
        detail = await shop.kernel.ask(InspectIncident(second.id[:6]))
        assert (detail.incident.id, detail.merged.message) == (flood.id, second.message)
        with pytest.raises(Refused, match=f"part of {flood.id}"):
            await shop.kernel.ask(DismissIncident(second.id))


async def test_a_proof_keeps_its_code_over_a_restart(tmp_path):
    root = tmp_path.resolve() / "shop"
    commit(root, FILES)
    async with open_shop(root, state=tmp_path / "state") as shop:
        await shop.report("linter", Problem("unused", "src/cart.js", 2))
        await shop.report("linter")
    async with open_shop(root, state=tmp_path / "state") as shop:
        detail = await shop.detail()
        assert [(one.code, one.text, one.values) for one in detail.coded] == [
            ("proof.source_ran", detail.proof, ("linter",))
        ]


async def test_blame_and_its_diff_outlast_a_restart(tmp_path):
    root = tmp_path.resolve() / "shop"
    commit(root, FILES)
    async with open_shop(root, state=tmp_path / "state") as shop:
        await shop.edit("src/cart.js", SAFE, BROKEN)
        await shop.throw()
    async with open_shop(root, state=tmp_path / "state") as shop:
        assert BROKEN in (await shop.detail()).blamed[0].diff and await shop.stop()


async def test_a_problem_whose_cause_was_reverted_is_no_news_to_the_next_conversation(shop):
    await shop.edit("src/theme.js", "red", "blue")
    await shop.throw()
    assert "1 new problem" in await shop.told("second")
    await shop.edit("src/theme.js", "blue", "red")
    assert await shop.told("third") == await shop.stop() == "" and await shop.state() == ("edited", None)


async def test_an_occurrence_that_is_sent_again_counts_once(shop):
    for id_ in ("a", "b", "a"):
        await shop.report("sdk", Problem("KeyError", kind="server", frames=IN_THE_VIEW, id=id_), complete=False)
    assert (await shop.only()).count == 2


@pytest.mark.parametrize(
    ("message", "report", "is_noise"),
    [
        ("ResizeObserver loop limit exceeded", {"stack": ""}, True),
        ("ResizeObserver loop limit exceeded", {"error_type": "console"}, True),
        ("No account", {"stack": "    at ask (chrome-extension://abc/bridge.js:1:2)"}, True),
        ("Chart gave up after: ResizeObserver loop limit exceeded", {}, False),
        ("Bridge chrome-extension://abc/bridge.js gave no account", {}, False),
        ("Bridge chrome-extension://abc/bridge.js gave no account", {"error_type": "console"}, False),
    ],
)
async def test_the_apps_own_error_is_no_noise_whatever_it_quotes(shop, message, report, is_noise):
    await shop.throw(message, **report)
    assert (await shop.only()).noise == is_noise


async def test_files_that_were_just_checked_out_take_no_blame_from_an_edit(shop):
    commit(shop.root, {f"web/{path}": text for path, text in FILES.items()})
    await shop.edit("src/theme.js", "red", "blue")
    await shop.throw(stack=shop.stack(("total", "web/src/cart.js", 2)))
    assert "You edited src/theme.js" in await shop.stop()


async def test_what_a_library_throws_for_a_request_with_no_code_of_the_projects_holds_nothing(shop):
    await shop.edit("app/views.py", "eur", "usd")
    frames = (Frame("/venv/lib/site-packages/starlette/staticfiles.py", 9, None, "check_config"),)
    problem = Problem("RuntimeError: no such directory", kind="server", frames=frames, route="GET /")
    await shop.report("dev_server", problem, complete=False)
    assert await shop.stop() == "" and (await shop.only()).status == "open"
