"""From the commands of one conversation to its stop."""

import pytest

from tests.plugins.check.command_output.test_command_output import sample
from tests.plugins.check.shop import FILES, open_shop
from tests.support.project import commit
from vagus.bus.topics.changes import MarkTree
from vagus.bus.topics.incidents import ReportCommand

TYPE_ERROR = "src/cart.js(2,10): error TS2532: Object is possibly 'undefined'."
COMMITTED = "[main 1a2b3c4] Add prices\n 1 file changed"
PASSED, COUNTED = "3 passed in 0.1s", "1 failed, 2 passed in 0.1s"


@pytest.fixture
async def shop(tmp_path):
    more = {"lint/c.js": "export const a = 1;\nexport const b   =   2;\n", "tax.test.js": "\ntest('rounds down', f)\n"}
    commit(tmp_path / "shop", FILES | more | {"tsconfig.json": "{}", "results.json": "{}"})
    plugins = ["incident_tracker", "change_tracker", "briefing", "command_output"]
    async with open_shop((tmp_path / "shop").resolve(), plugins) as opened:
        yield opened


async def run(shop, command, output="", failed=False):
    return (await shop.kernel.ask(ReportCommand(command, failed, output, conversation="ada"))).incidents


@pytest.mark.parametrize(
    ("command", "output", "failed", "is_held"),
    [
        ("git commit -m x", f"$ tsc --noEmit\n{COMMITTED}", False, False),
        ("npx tsc | grep cart", "", False, False),
        ("npx tsc > log", "", None, False),
        ("npx tsc && pytest", COUNTED, True, False),
        ("git commit -m x", COMMITTED, False, True),
        ("npx tsc -p other.json | grep cart", "", False, True),
        ("npx tsc --nonsense", "Unknown compiler option", True, True),
    ],
)
async def test_a_later_run_that_may_have_passed_lifts_the_hold(shop, command, output, failed, is_held):
    await run(shop, "npx tsc")
    await shop.edit("src/page.js", "show", "draw")
    await run(shop, "npx tsc", TYPE_ERROR, failed=True)
    await shop.edit("src/theme.js", "red", "blue")
    await run(shop, command, output, failed)
    assert ("TS2532" in await shop.stop()) == is_held
    assert await shop.state() == ("open", None)


async def test_a_filtered_run_of_the_same_code_lifts_no_hold(shop):
    await run(shop, "npx tsc")
    await shop.edit("src/theme.js", "red", "blue")
    await run(shop, "npx tsc", TYPE_ERROR, failed=True)
    await run(shop, "npx tsc | grep theme")
    assert "TS2532" in await shop.stop()


@pytest.mark.parametrize(
    ("outputs", "is_held"),
    [([PASSED, COUNTED], True), ([COUNTED], False), ([PASSED, COUNTED, PASSED], False)],
)
async def test_a_failure_that_is_only_counted_holds_if_the_check_had_passed(shop, outputs, is_held):
    for output in outputs:
        await shop.edit("src/theme.js", "red", "dark red")
        assert await run(shop, "pytest | tail -1", output) == ()
    assert ("pytest passed earlier in this conversation" in await shop.stop()) == is_held
    assert await shop.stop() == ""


@pytest.mark.parametrize("editors", [[], [None], ["ada", "bob"]])
async def test_a_counted_failure_holds_nothing_unless_only_the_conversation_changed_code(shop, editors):
    await shop.edit("src/page.js", "show", "draw")
    await run(shop, "pytest | tail -1", PASSED)
    for editor, path in zip(editors, ["src/theme.js", "src/cart.js"], strict=False):
        await shop.edit(path, "export", "export default", by=editor)
    await run(shop, "pytest | tail -1", COUNTED)
    assert await shop.stop() == ""


async def test_a_counted_failure_after_a_scripts_change_says_that_timing_is_the_evidence(shop):
    await run(shop, "pytest | tail -1", PASSED)
    async with shop.running("python job.py"):
        await shop.edit("src/theme.js", "red", "blue", by=None)
    await run(shop, "pytest | tail -1", COUNTED)
    assert "Only that timing ties them to you." in await shop.stop()


async def test_a_commands_own_output_file_is_no_cause_of_its_failure(shop):
    await run(shop, "npx tsc")
    await shop.edit("src/theme.js", "red", "blue")
    await shop.edit("results.json", "{}", TYPE_ERROR)
    [incident] = await run(shop, "npx tsc > results.json; cat results.json", TYPE_ERROR)
    assert [edit.path for edit in incident.suspects] == ["src/theme.js"]


async def test_a_diagnostic_that_lost_its_heading_is_placed_by_the_code_that_it_quotes(shop):
    end = sample("biome", shop.root).rpartition("lint/c.js format")[2].partition("\n")[2]
    [incident] = await run(shop, "biome check | tail -17", end)
    assert (incident.message, incident.location.file) == ("The file is not formatted", "lint/c.js")
    assert incident.location.line == 2
    (shop.root / "twin.js").write_text((shop.root / "lint/c.js").read_text())
    await shop.kernel.ask(MarkTree())
    assert await run(shop, "biome check | tail -17", end) == () and (await shop.only()).count == 1


async def test_a_test_of_which_grep_kept_only_the_name_is_placed_by_it(shop):
    [incident] = await run(shop, "bun test | grep fail", "(fail) tax > rounds down [0.3ms]\n 1 fail")
    assert (incident.location.file, incident.location.line) == ("tax.test.js", 2)
