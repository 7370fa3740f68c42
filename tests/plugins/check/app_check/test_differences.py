"""Who hears of a loss, how often, and when it becomes the baseline."""

import pytest

from tests.plugins.check.app_check.scripted import open_checked_shop, reasons, seen
from vagus.bus.topics.briefing import Brief
from vagus.bus.topics.check import CheckApp, Difference
from vagus.bus.topics.probes import Loss
from vagus.bus.topics.problems import Problem

GONE = 'button "Pay" is gone'


async def lose_a_button(shop):
    since = (await shop.last_verdict()).revision
    shop.shows(losses=(Loss("control_gone", "pay", GONE, ("src/cart.js",), since),))
    await shop.edit("src/cart.js", "return", "return 0 +")


async def hook(shop, moment, conversation="ada"):
    return (await shop.kernel.ask(Brief("claude", conversation, moment))).text


async def test_the_agent_hears_once_at_its_next_hook_and_the_person_once_at_the_stop(shop, mock_clock):
    await lose_a_button(shop)
    assert (await shop.run_check()).differences == (Difference("cart", "control_gone", GONE),)
    assert [GONE in await hook(shop, "after_tool") for _ in range(2)] == [True, False]
    assert (await shop.stop(), GONE in shop.notice) == ("", True)
    assert (await shop.stop(), GONE in shop.notice) == ("", False)


async def test_a_conversation_that_edited_nothing_hears_nothing(shop, mock_clock):
    await lose_a_button(shop)
    await shop.run_check()
    assert GONE not in await hook(shop, "after_tool", "ben")


async def test_what_check_app_has_listed_is_not_said_again(shop, mock_clock):
    await lose_a_button(shop)
    assert (await shop.kernel.ask(CheckApp())).differences
    assert GONE not in await hook(shop, "after_tool")


async def test_a_loss_that_was_mended_before_the_next_hook_is_never_told(shop, mock_clock):
    await lose_a_button(shop)
    await shop.run_check()
    await shop.edit("src/cart.js", "return 0 +", "return 1 *")
    shop.shows()
    assert GONE not in await hook(shop, "after_tool")
    assert (await shop.run_check()).differences == ()


async def test_a_loss_that_nobody_has_heard_of_outlasts_the_prompt_that_tells_it(shop, mock_clock):
    shop.script.seconds = 3
    await lose_a_button(shop)
    assert (await shop.stop(wait=2), GONE in shop.notice) == ("", False)
    await shop.kernel.advance(5)
    assert GONE in await hook(shop, "prompt")
    assert (await shop.run_check()).differences
    await hook(shop, "prompt")
    assert (await shop.run_check()).differences == ()


async def test_what_was_told_and_left_stays_the_baseline_after_a_restart(root, tmp_path, mock_clock):
    async with open_checked_shop(root, state=tmp_path / "state") as shop:
        await shop.check()
        await lose_a_button(shop)
        await shop.stop()
        assert GONE in await hook(shop, "prompt")
        await shop.kernel.advance(2)
    async with open_checked_shop(root, script=shop.script, state=tmp_path / "state") as shop:
        assert (await shop.run_check()).differences == ()


async def test_a_contradiction_that_its_probe_has_confirmed_holds_after_one_try(shop, mock_clock):
    await shop.edit("src/cart.js", "return", "return 0 +")
    shop.shows(Problem("At 390 px, the page scrolls sideways", "src/cart.js", 2, kind="display", is_confirmed=True))
    assert "likely src/cart.js:2" in await shop.stop()
    assert shop.script.tried == ["cart"]


@pytest.mark.parametrize(
    ("added", "same_since", "is_said"), [("<b>Sum</b>", 0, True), ("<b>Sum</b>", 99, False), ("0", 0, False)]
)
async def test_only_an_edit_to_the_interface_that_changed_no_page_is_named(
    shop, mock_clock, added, same_since, is_said
):
    await shop.edit("src/cart.js", "return", f"return `{added}` +")
    shop.script.subjects["cart"] = seen(same_since=same_since)
    assert bool((await shop.kernel.ask(CheckApp())).without_effect) == is_said


async def test_the_lines_of_a_bundle_are_not_followed(shop, mock_clock):
    await shop.edit("src/cart.js", "export", "count();\n" * 5001 + "export")
    assert reasons(await shop.run_check()) == ["src/cart.js: which of its lines changed is not known"]
