"""What the code plugins volunteer, and what they keep to themselves."""

import time
from contextlib import asynccontextmanager

import pytest

from tests.support.project import commit, git, write_files
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.briefing import Brief
from vagus.bus.topics.changes import MarkTree
from vagus.bus.topics.index import ManageIndex
from vagus.testing import open_test_kernel

SOURCES = {
    "src/cart.js": 'export function cartTotal(cart) {\n  return "Your cart is empty";\n}\n',
    "src/pay.js": 'export const pay = () => alert("Try again later") || alert("购物车是空的");\n',
    "src/ship.js": 'export const ship = () => alert("Try again later"); // a cart that is empty: your problem\n',
}


@asynccontextmanager
async def open_project(root, *plugins, **briefing):
    names = ["briefing", "change_tracker", "boundary_detector", *plugins]
    async with open_test_kernel(names, root=root, settings={"briefing": briefing}, start_time=time.time()) as kernel:
        await kernel.ask(MarkTree())
        yield kernel
        assert kernel.dead_letters == []


async def edit(kernel, root, name, text, who="c"):
    write_files(root, {name: text})
    kernel.publish(FileEdited("claude", who, name, time.time()))
    return (await kernel.ask(Brief("claude", who, "after_tool"))).text


async def stop(kernel, who="c"):
    """What the person is shown. None of these plugins may hold a stop."""
    briefing = await kernel.ask(Brief("claude", who, "stop"))
    assert (briefing.hold, briefing.text) == (False, "")
    return briefing.notice


async def test_a_prompt_gets_only_the_file_that_alone_holds_what_it_quotes_or_names(tmp_path, mock_clock):
    commit(tmp_path, SOURCES)
    expected = {
        "reword 'Your cart is empty', it's rude": 'vagus: src/cart.js:2 holds "Your cart is empty".',
        "把“购物车是空的”改掉": 'vagus: src/pay.js:1 holds "购物车是空的".',
        "fix the rounding in cartTotal": "vagus: src/cart.js:1 defines cartTotal.",
        'reword "Try again later"': "",
        'reword "Your cart is empty" in cart.js': "",
        "fix the cart total when it is empty": "",
        "ok I updated it": "",
        "Plan: change cartTotal. " + "Then more. " * 200: "",
    }
    async with open_project(tmp_path, "code_index") as kernel:
        await kernel.ask(ManageIndex(action="build"))
        told = {text: (await kernel.ask(Brief("claude", text, "prompt", text))).text for text in expected}
    assert told == expected


async def test_a_setting_adds_the_prompts_four_signals(tmp_path, mock_clock):
    commit(tmp_path, SOURCES)
    async with open_project(tmp_path, "code_index", also=["intent"]) as kernel:
        await kernel.ask(ManageIndex(action="build"))
        told = (await kernel.ask(Brief("claude", "c", "prompt", "fix cartTotal"))).text
    assert '\n  explicit: "fix" 0.9\n  implicit: none\n  historical: none\n  code: "cartTotal" 0.9\n' in told


@pytest.fixture
def pairs(tmp_path):
    """tax.py and rates.py always change together. fees.py always changes with main.py, which is merely busy."""
    for n in range(4):
        commit(tmp_path, dict.fromkeys(["tax.py", "rates.py"], f"n = {n}\n"))
        commit(tmp_path, dict.fromkeys(["fees.py", "main.py"], f"n = {n}\n"))
        commit(tmp_path, {"main.py": f"m = {n}\n"})
    return tmp_path


async def test_a_strong_partner_holds_nothing_and_is_named_once_to_the_person_and_then_to_the_agent(mock_clock, pairs):
    async with open_project(pairs, "hotspot_analyzer") as kernel:
        assert [await edit(kernel, pairs, name, "n = 9\n") for name in ("tax.py", "fees.py")] == ["", ""]
        said = "vagus: tax.py has changed but not rates.py, which changed in 4 of its last 4 commits."
        assert [await stop(kernel), await stop(kernel)] == [said, ""]
        assert [(await kernel.ask(Brief("claude", "c", "prompt", "go on"))).text for _ in range(2)] == [said, ""]


@pytest.mark.parametrize("how", ["saved", "staged", "committed", "removed"])
async def test_a_partner_that_changed_before_vagus_started_is_not_named(mock_clock, pairs, how):
    write_files(pairs, {"rates.py": "n = 9\n"})
    if how == "committed":
        for n in range(6):  # so that one commit alone leaves the pair strong
            commit(pairs, dict.fromkeys(["tax.py", "rates.py"], f"m = {n}\n"))
        commit(pairs, {"rates.py": "n = 9\n"})
    elif how == "staged":
        git(pairs, "add", "rates.py")
    elif how == "removed":
        (pairs / "rates.py").unlink()
    async with open_project(pairs, "hotspot_analyzer") as kernel:
        await edit(kernel, pairs, "tax.py", "n = 9\n")
        assert await stop(kernel) == ""


@pytest.mark.parametrize(
    "edits",
    [
        [("tax.py", "n = 9\n"), ("rates.py", "n = 9\n")],
        [("tax.py", "n = 9\n"), ("rates.py", "n = 9\n", "other")],
        [("tax.py", "n = 9\n"), ("tax.py", "n = 3\n")],
        [("tax.py", "n = 3  # why\n")],
    ],
    ids=["both", "another's", "undone", "comment"],
)
async def test_no_partner_is_named_without_cause(mock_clock, pairs, edits):
    async with open_project(pairs, "hotspot_analyzer") as kernel:
        for one in edits:
            await edit(kernel, pairs, *one)
        assert await stop(kernel) == ""


async def test_a_pattern_warning_is_for_what_this_conversation_wrote(tmp_path, mock_clock):
    keeps, breaks = "def job(pool):\n    pool.acquire()\n    pool.release()\n", "def old(pool):\n    pool.acquire()\n"
    commit(tmp_path, {f"job{n}.py": keeps for n in range(30)} | {"old.py": "x = 1\n" + breaks})
    async with open_project(tmp_path, "pattern_learner") as kernel:
        assert await edit(kernel, tmp_path, "old.py", breaks) == ""
        told = await edit(kernel, tmp_path, "old.py", breaks + breaks.replace("old", "new"))
        assert told.startswith("vagus: old.py:4 breaks a pattern") and "old.py:2" not in told
        assert "job1.py:2 breaks a pattern" in await edit(kernel, tmp_path, "job1.py", breaks.replace("old", "job"))
