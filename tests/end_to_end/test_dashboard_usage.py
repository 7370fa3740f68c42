"""The Usage view: any range of days, the command line's figures, and tables that fit a phone."""

import re
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.dashboard import expect, go_to, sign_in
from tests.support.logs import claude, jsonl, response, tool_call
from tests.support.project import commit, write_files
from tests.support.shop_code import FILES

ZONE = "Asia/Shanghai"
LOG = ".claude/projects/p/a.jsonl"
#: In that zone, with the tens of thousands of input tokens. Two of them fall in another month in UTC.
RESPONSES = {"2025-11-30T23:30": 1, "2025-12-01T00:30": 2, "2025-12-31T23:30": 4, "2026-01-01T00:30": 8}


def seconds(local):
    return datetime.fromisoformat(f"{local}+08:00").timestamp()


def read(project, home, *lines):
    write_files(home, {LOG: jsonl(*lines)})
    project.serve().ask("usage.report")


@pytest.fixture
def far_page(chromium):
    """A reader in `ZONE`, for whom 2026 has just begun, while in UTC it has not."""
    with chromium.new_context(locale="en-US", timezone_id=ZONE) as context:
        context.clock.set_fixed_time(seconds("2026-01-01T01:00"))
        yield context.new_page()


def show_range(page, first, last):
    page.fill("#from", first)
    page.fill("#to", last)
    page.click("#show-range")


def test_months_and_any_range_are_the_readers_and_survive_a_reload(project, home, far_page):
    page = far_page
    read(project, home, *(response(at, count * 10**4, at=seconds(at)) for at, count in RESPONSES.items()))
    sign_in(project, page, "usage")
    for month, cost in (("This month", "$0.40"), ("Last month", "$0.30")):
        page.get_by_role("link", name=month).click()
        expect(page.locator("#cost_usd")).to_have_text(cost)
    expect(page.locator("#to")).to_have_value("2025-12-31")

    show_range(page, "2025-11-30", "2025-12-01")
    expect(page.locator("#cost_usd")).to_have_text("$0.15")
    page.get_by_role("link", name="Week", exact=True).click()
    page.reload()
    expect(page.locator("#periods tbody td:first-child")).to_have_text(["2025-12-01", "2025-11-24"])
    with page.expect_download() as download:
        page.click("#export-csv")
    flags = ("--since", "2025-11-30", "--until", "2025-12-01", "--timezone", ZONE)
    exported = project.run("usage", "export", *flags, "--format", "csv").stdout
    assert Path(download.value.path()).read_text("utf-8-sig") == exported
    page.get_by_role("link", name="This month").click()
    expect(page.locator("#from")).to_have_value("2026-01-01")


def test_a_range_that_is_backwards_or_half_typed_is_explained(daemon, page):
    sign_in(daemon, page, "usage")
    problem = page.get_by_role("alert")
    page.locator("#to").press_sequentially("12")
    page.keyboard.press("Enter")
    expect(problem).to_contain_text("“Last day” is not a whole date")
    show_range(page, "2026-02-01", "2026-01-01")
    expect(problem).to_have_text("The range ends (2026-01-01) before it begins (2026-02-01).")
    page.click("#language")
    expect(problem).to_have_text("范围的结束日期（2026-01-01）早于开始日期（2026-02-01）。")
    go_to(page, "usage?from=2026-02-30")
    expect(problem).to_contain_text("'2026-02-30' 不是有效的日期")
    show_range(page, "2026-02-01", "")
    expect(problem).to_have_count(0)


def test_the_tables_by_period_have_the_command_lines_figures_and_no_tooltip_has_more(project, home, far_page):
    page, lines = far_page, []
    for n, at in enumerate([*map(seconds, RESPONSES), time.time() - 120, time.time() - 60]):
        usage = {"input_tokens": 123_457 * n, "cache_creation_input_tokens": 777 * n, "cache_read_input_tokens": 10**6}
        lines.append(claude("assistant", [], at, id=f"r{n}", model="claude-sonnet-4-6", usage=usage))
        lines += [*tool_call(f"t{n}", at=at + 1), response(f"u{n}", at=at + 2, model="unpriced" if n else "gpt-5")]
    tie = {"output_tokens": 40_200}  # $1.005, which both must round the same way
    read(
        project,
        home,
        *lines,
        claude("assistant", [], seconds("2025-10-01T12:00"), id="tie", model="claude-opus-4-6", usage=tie),
    )
    sign_in(project, page, "usage")
    page.check("#models")
    counts = ("input_tokens", "output_tokens", "cache_write_tokens", "cache_read_tokens", "total_tokens", "tool_calls")
    for by in ("day", "week", "month", "block"):
        page.get_by_role("link", name=by.title(), exact=True).click()
        expect(page.locator(f"#periods[data-key={by}] tr.part").first).to_be_visible()
        page.locator("#periods th button").first.click()
        expect(page.locator("#periods th").first).to_have_attribute("aria-sort", "ascending")
        shown = [row.split("\t") for row in page.locator("#periods :is(tbody, tfoot) tr").all_inner_texts()]
        report = project.ask("usage.report", by=by, timezone=ZONE)
        rows = [one for row in report["rows"] for one in (row, *row["models"])] + [report["totals"]]
        assert [cells[1:-1] for cells in shown] == [[f"{row[name]:,}" for name in counts] for row in rows]
        printed = project.ask("usage.draw", by=by, timezone=ZONE, columns=200)["out"].partition("The current")[0]
        # A terminal gives a period's only model no figures of its own.
        alone = [row["models"][0] for row in report["rows"] if len(row["models"]) == 1]
        costs = [cells[-1] for cells, row in zip(shown, rows, strict=True) if row not in alone]
        assert [one for one in costs if one != "–"] == re.findall(r"\$\S+", printed)
        assert shown[0][-1] == "$1.01" and shown[0][0][:7] in printed
    expect(page.locator("[data-key='By period']")).to_contain_text("The current block of claude has")
    totals = project.json("usage")["totals"]
    expect(page.locator(".exact")).to_have_text(f"{totals['total_tokens']:,}")
    for name in ("cost_usd", "tool_calls", "error_rate", "turns", "sessions"):
        assert float(page.inner_text(f"#{name}").strip("$+%")) == pytest.approx(totals[name], abs=0.0051)
    assert page.locator("main [title]").count() == 0


def test_amounts_under_a_cent_are_legible_and_no_two_labels_of_an_axis_are_alike(project, home, page):
    read(project, home, *tool_call("t", at=time.time() - 60), response("r", 800, at=time.time() - 50))
    sign_in(project, page, "usage")
    expect(page.locator("#cost_usd")).to_have_text("$0.0041")
    assert "$0.0041" in project.ask("usage.draw")["out"]
    assert set(page.locator("td[data-label=Cost]").all_inner_texts()) == {"$0.0041"}
    expect(page.locator(".tick")).to_have_text(["$0.000", "$0.002", "$0.004", "$0.006"])
    page.get_by_role("link", name="Tool calls").click()
    expect(page.locator(".tick")).to_have_text(["0", "1"])

    axes = page.evaluate("""async () => {
        const { bars } = await import("/dashboard/charts.js");
        const { dollars, dollarsOnAxis } = await import("/dashboard/usage_figures.js");
        const scale = { exact: dollars, onAxis: dollarsOnAxis, leastStep: 0 };
        return Array.from({ length: 120 }, (_, at) => {
            const chart = bars([{ day: "2026-01-01", value: 1e-8 * 1.3 ** at }], scale, "", 600);
            return [...chart.querySelectorAll(".tick")].map(tick => Number(tick.textContent.replace(/[$,]/g, "")));
        });
    }""")
    for labels in axes:
        assert labels[1] > 0 and labels == pytest.approx([labels[1] * at for at in range(len(labels))], abs=1e-12)


def test_the_sample_is_a_percentage_and_a_setting_out_of_range_is_refused(daemon, page):
    def enter(field, value):
        page.fill(field, value)
        page.press(field, "Tab")

    sign_in(daemon, page, "usage")
    enter("#sample_rate", "7")
    expect(page.locator("#toast")).to_contain_text("Tool calls sampled (%): 7")
    for field, value, reason, kept in [
        ("#sample_rate", "150", "must be 0 to 100%, not 150%", "7"),
        ("#retention_days", "3.5", "must be a whole number, not 3.5", "0"),
        ("#retention_days", "730", "must be 1 to 400", "0"),
    ]:
        enter(field, value)
        expect(page.locator("#toast")).to_contain_text(reason)
        expect(page.locator(field)).to_have_value(kept)
    assert daemon.ask("usage.settings")["sample_rate"] == 0.07
    page.click("#language")
    enter("#retention_days", "-1")
    expect(page.locator("#toast")).to_contain_text("保留天数必须是 1 到 400")


def test_on_a_phone_no_table_scrolls_sideways_and_an_unreadable_log_is_named_in_chinese(project, home, page):
    long = "a_name_with_no_place_to_break_" * 3
    commit(project.root, FILES | {f"src/{long}.py": f"def {long}(a):\n    return a or a or a\n"})
    write_files(home, {f".claude/projects/p/{long}.jsonl": "not JSON\n"})
    where = {"at": time.time() - 60, "cwd": f"/desk/{long}"}
    read(
        project,
        home,
        response("r", 10**11, **where),
        response("u", model=long, **where),
        *tool_call("t", f"mcp__{long}__x", **where),
    )
    page.set_viewport_size({"width": 400, "height": 800})
    sign_in(project, page)
    for _ in ("en", "zh"):
        for view, table in (("code", "#hotspots"), ("bus", "#plugins"), ("usage?models=1", "[data-key=Sessions]")):
            go_to(page, view)
            expect(page.locator(f"{table} td[data-part=main]").first).to_be_visible()
            edges = page.locator("th, td").evaluate_all("cells => cells.map(one => one.getBoundingClientRect().right)")
            assert max(edges) <= 400 and page.evaluate("document.documentElement.scrollWidth") <= 400
        expect(page.locator("[data-key=Sessions] td[data-part=main]")).to_contain_text("$")
        page.click("#language")
    page.click("#language")
    expect(page.locator("#caveats")).to_contain_text(f"{long}.jsonl 不是可读取的日志")
