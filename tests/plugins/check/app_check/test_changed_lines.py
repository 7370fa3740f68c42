"""`ok` means that the changed lines ran, on the code as it is."""

import pytest

from tests.plugins.check.app_check.scripted import ALL_RAN, EVERY_LINE, reasons, results, seen
from tests.support.project import commit
from vagus.bus.topics.probes import Coverage

TILL = """\
export function charge(cart) {
  if (cart.coupon) {
    return cart.sum - 5;
  }
  return cart.sum;
}
button.onclick = () => {
  charge(cart);
};
export function refund(cart) {
  return -cart.sum;
}
"""
#: No coupon, no click and no refund.
PARTLY = Coverage("src/till.js", ran=((1, 2), (5, 7), (10, 10)), skipped=((3, 4), (7, 12)))


@pytest.fixture
def root(root):
    commit(root, {"src/till.js": TILL, "lab-tests/list.js": "show(1);\n", "tests/used.js": "show(1);\n"})
    return root


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("return cart.sum;", "return cart.sum + 1;", None),
        ("sum - 5", "sum - 6", "no journey ran line 3, in charge()"),
        ("  charge(cart);", "  charge(basket);", "no journey ran onclick()"),
        ("-cart.sum", "-cart.total", "no journey ran refund()"),
        ("  return -cart.sum;\n", "", "no journey ran refund()"),
        ("sum - 5;", "sum - 5; // a coupon", None),
    ],
    ids=["ran", "a branch", "an unnamed handler", "a function", "a removal", "a comment"],
)
async def test_a_changed_line_that_did_not_run_is_named(mock_clock, shop, old, new, reason):
    await shop.edit("src/till.js", old, new)
    verdict = await shop.check(coverage=(PARTLY,))
    assert (verdict.verdict, reasons(verdict)) == (("unchecked", [f"src/till.js: {reason}"]) if reason else ("ok", []))


async def test_lines_may_run_in_different_subjects(mock_clock, shop):
    await shop.edit("src/till.js", "cart.sum", "cart.total")
    shop.shows(subject="coupon", coverage=(Coverage("src/till.js", ((3, 3), (11, 11)), ((5, 5),)),))
    assert (await shop.check(coverage=(PARTLY,))).verdict == "ok"


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        ({}, "no journey ran charge(); a hint"),
        ({"coverage": (Coverage("src/till.js", loaded_only=True),)}, "it was loaded, but which of its lines ran"),
        ({"coverage": (PARTLY,), "cut_short": "GET /api/sum was never answered"}, "GET /api/sum was never answered"),
    ],
    ids=["not reached", "only loaded", "never answered"],
)
async def test_what_only_seems_to_have_run_is_named_at_the_stop_of_its_own_conversation(mock_clock, shop, run, reason):
    shop.script.listing = {"hints": {"src/till.js": "a hint"}}
    await shop.edit("src/till.js", "return cart.sum;", "return cart.sum + 1;")
    await shop.edit("src/page.js", "show", "draw", by="bob")
    shop.shows(**run)
    assert await shop.stop() == "" and f"Unchecked: src/till.js: {reason}" in shop.notice
    assert await shop.stop("bob") == "" and "till" not in shop.notice


@pytest.mark.parametrize("path", ["lab-tests/list.js", "tests/used.js"])
async def test_a_file_that_is_loaded_matters_whatever_its_name(mock_clock, shop, path):
    coverage = (Coverage(path, EVERY_LINE),)
    await shop.check(coverage=coverage)
    await shop.edit(path, "show", "shwo")
    assert (await shop.last_verdict()).stale
    shop.shows(shop.problem("ReferenceError: shwo is not defined", stack=shop.stack(("", path, 1))), coverage=coverage)
    assert f"{path}:1" in await shop.stop()


@pytest.mark.parametrize("edit", [("README.md", "shop", "store"), ("tests/used.js", "1", "2")])
async def test_a_document_or_a_test_needs_no_run(mock_clock, shop, edit):
    await shop.edit(*edit)
    assert (await shop.last_verdict()).verdict == "ok"
    assert await shop.stop() == shop.notice == ""


async def test_coverage_from_before_a_files_last_change_says_nothing_of_it(mock_clock, shop):
    await shop.edit("src/cart.js", "?.price", "?.cost")
    await shop.check()
    shop.script.reads["cart"] = ()
    await shop.edit("src/cart.js", "?.cost", "?.value")
    assert reasons(await shop.run_check()) == ["src/cart.js: no journey ran total()"]


async def test_a_comment_above_an_earlier_change_has_its_subject_run_again(mock_clock, shop):
    await shop.edit("src/cart.js", "?.price", "?.cost")
    await shop.check()
    await shop.edit("src/cart.js", "export", "// Adds up.\nexport")
    assert (await shop.run_check()).verdict == "ok" and len(shop.script.tried) == 2


async def test_a_subject_that_did_not_run_again_is_not_listed_as_passed(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.script.subjects["about"], shop.script.reads["about"] = seen(coverage=()), ["src/theme.js"]
    assert results(await shop.check()) == {"cart": "passed", "about": "passed"}
    await shop.edit("src/cart.js", "?.price", "?.cost")
    verdict = await shop.check(coverage=ALL_RAN)
    assert (verdict.verdict, results(verdict)) == ("ok", {"cart": "passed", "about": "not_run"})
    assert results(await shop.run_check()) == {"cart": "passed", "about": "passed"}


async def test_lines_are_watched_only_until_one_subject_has_run_them(mock_clock, unchecked_shop):
    shop = unchecked_shop
    shop.script.subjects = {"about": seen(coverage=()), "cart": seen(), "pay": seen()}
    await shop.check()
    await shop.edit("src/cart.js", "?.price", "?.cost")
    assert (await shop.run_check()).verdict == "ok"
    assert shop.script.watched[3:] == [("src/cart.js",), ("src/cart.js",), ()]
