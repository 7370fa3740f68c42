"""The record of each turn, from real edits and a scripted probe."""

import pytest

from tests.plugins.check.app_check.scripted import open_checked_shop
from tests.plugins.check.shop import BROKEN, SAFE
from vagus import Refused
from vagus.bus.topics.briefing import Brief
from vagus.bus.topics.probes import Coverage
from vagus.bus.topics.turns import ListTurns, ReadTurn
from vagus.plugins.agent.briefing import store


async def prompt(shop, conversation="ada", text="Go on"):
    await shop.kernel.advance(1)
    await shop.kernel.ask(Brief("claude", conversation, "prompt", prompt=text))


async def listed(shop, **fields):
    await shop.kernel.settle()
    return await shop.kernel.ask(ListTurns(**fields))


async def details(shop):
    """The oldest first."""
    return [await shop.kernel.ask(ReadTurn(one.id)) for one in reversed((await listed(shop)).turns)]


async def test_a_held_stop_and_the_stop_after_its_fix_are_one_turn(shop, mock_clock):
    await prompt(shop)
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem())
    told = await shop.stop()
    await shop.edit("src/cart.js", BROKEN, "[0]?.cost")
    shop.shows()
    await shop.stop()

    [turn] = await details(shop)
    held, passed = turn.stops
    assert (turn.turn.outcomes, turn.turn.files, turn.turn.verdict) == (("held", "ready"), ("src/cart.js",), "ok")
    assert (held.verdict, held.told_agent, held.incidents) == ("broken", told, (held.problems[0].id,))
    assert [(one.file, one.by) for one in passed.examined_files] == [("src/cart.js", ("scripted",))]
    assert passed.told_person == shop.notice != ""


async def test_a_mistake_that_was_undone_after_its_hold_keeps_its_diff(shop, mock_clock):
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem())
    assert await shop.stop()
    await shop.edit("src/cart.js", BROKEN, SAFE)
    shop.shows()
    await shop.stop()
    [turn] = await details(shop)
    assert turn.changes == () and "+  return cart.items[0].price" in turn.undone[0].diff


async def test_each_turn_has_only_the_changes_that_were_made_in_it(shop, mock_clock):
    for path, old, new in [("src/cart.js", "price", "cost"), ("src/cart.js", "[0]", "[1]"), ("README.md", "A", "The")]:
        await prompt(shop)
        await shop.edit("src/theme.js", "'r", "'rr", by="bob")
        await shop.edit(path, old, new)
        await shop.stop()
    first, second, third = await details(shop)
    assert [one.turn.files for one in (first, second, third)] == [("src/cart.js",), ("src/cart.js",), ("README.md",)]
    assert "+  return cart.items[0]?.cost" in first.changes[0].diff and "price" not in second.changes[0].diff
    assert [(one.turn.number, one.is_latest) for one in (first, third)] == [(1, False), (3, True)]


async def test_with_no_prompt_a_turn_begins_after_the_stop_that_went_through(shop, mock_clock):
    for old, new in [("price", "cost"), ("[0]", "[1]")]:
        await shop.edit("src/cart.js", old, new)
        await shop.stop()
    await shop.kernel.ask(Brief("claude", "ada", "after_tool"))  # a late hook that changed nothing begins none
    first, second = await details(shop)
    assert "price" in first.changes[0].diff and "price" not in second.changes[0].diff


async def test_an_interrupted_turn_is_kept_and_a_subagents_prompt_begins_none(shop, mock_clock):
    await prompt(shop)
    await shop.kernel.ask(Brief("claude", "ada", "prompt", subagent="explorer"))
    await shop.kernel.ask(Brief("claude", "ada", "after_tool", files=("README.md",), subagent="explorer"))
    await prompt(shop)
    assert [(one.turn.files, one.stops) for one in await details(shop)] == [(("README.md",), ()), ((), ())]


async def test_a_stop_that_goes_through_a_broken_project_says_whose_change_is_blamed(shop, mock_clock):
    await shop.edit("src/theme.js", "red", "blue")
    await shop.edit("src/cart.js", SAFE, BROKEN, by="bob")
    shop.shows(shop.problem())
    assert not await shop.stop("ada")
    [[stop]] = [one.stops for one in await details(shop)]
    assert (stop.verdict, stop.incidents, [one.blame for one in stop.problems]) == ("broken", (), ["other"])


async def test_an_unchecked_file_keeps_its_reason_with_a_code_and_without_secrets(shop, mock_clock):
    await shop.edit("src/cart.js", "price", "cost")
    secret = "ghp_" + "a1B2" * 9
    shop.script.listing["hints"] = {"src/cart.js": f"it needs {secret}"}
    shop.shows(coverage=(Coverage("src/page.js"),))
    await shop.stop()
    [[stop]] = [one.stops for one in await details(shop)]
    [file] = stop.unchecked_files
    [sentence] = [one for one in stop.coded if one.text == file.reason]
    assert sentence.values[0].code.startswith("check.not_") and "it needs" in file.reason and secret not in repr(stop)


async def test_turns_go_on_counting_after_a_restart_and_keep_no_prompt(root, tmp_path, mock_clock):
    for _ in range(2):
        async with open_checked_shop(root, state=tmp_path / "state") as shop:
            await prompt(shop, text="a private wish")
            await prompt(shop, "bob")
            found = await listed(shop, limit=1, offset=1)
    assert (found.total, found.turns[0].number, [one.number for one in found.latest]) == (4, 2, [2, 2])
    assert not any(b"private wish" in file.read_bytes() for file in (tmp_path / "state").rglob("*.sqlite*"))


async def test_only_the_latest_turns_are_kept_and_a_link_to_an_older_says_so(shop, mock_clock, monkeypatch):
    monkeypatch.setattr(store, "KEPT_TURNS", 2)
    await prompt(shop)
    [oldest] = (await listed(shop)).turns
    await prompt(shop)
    await prompt(shop, "bob")
    assert [one.number for one in (await listed(shop, conversation=oldest.conversation)).turns] == [2]
    with pytest.raises(Refused, match="The last 2 are kept"):
        await shop.kernel.ask(ReadTurn(oldest.id))


async def test_what_failed_in_a_file_or_loaded_a_stylesheet_has_examined_it(shop, mock_clock):
    await shop.edit("src/cart.css", "", "p { color: red }\n")
    await shop.edit("src/cart.js", SAFE, BROKEN)
    shop.shows(shop.problem(), coverage=(Coverage("src/cart.css"),))
    await shop.stop()
    [[stop]] = [one.stops for one in await details(shop)]
    by = {one.file: one.by for one in (*stop.examined_files, *stop.unchecked_files)}
    assert by == {"src/cart.css": ("scripted",), "src/cart.js": ("scripted",)}
