import pytest
import trio

from tests.support.logs import dsh_events, dsh_header, jsonl, tool_call
from tests.support.project import write_files
from vagus import track
from vagus.bus.topics.agent import ToolFinished, TurnStarted
from vagus.bus.topics.usage import (
    ChangeUsageSettings,
    DiagnoseUsage,
    DshEvent,
    ExportUsage,
    ModelResponded,
    ReportUsage,
    UsageChanged,
)
from vagus.testing import open_test_kernel

PLUGINS = ["agent_logs", "analytics_collector"]


def play(kernel, events):
    for event in events:
        kernel.publish(DshEvent("d1", **event))


async def totals(kernel):
    return (await kernel.ask(ReportUsage())).totals


async def test_live_events_are_flushed_after_ten_seconds(mock_clock):
    async with open_test_kernel(PLUGINS) as kernel:
        play(kernel, dsh_events())
        await kernel.advance(9.9)
        assert not kernel.published(UsageChanged)
        await kernel.advance(0.2)
        assert kernel.published(UsageChanged)


async def test_what_comes_both_live_and_from_a_log_counts_once(mock_clock, home):
    logs = {
        ".dsh/sessions/p/a/session.jsonl": jsonl(dsh_header(), *dsh_events()),
        ".claude/projects/p/s.jsonl": jsonl(*tool_call("t1")),
    }
    write_files(home, logs)
    async with open_test_kernel(PLUGINS) as kernel:
        play(kernel, dsh_events() * 2)
        for agent, conversation in (("claude", "s1"), ("cursor", "s2")):
            kernel.publish(ToolFinished(agent, conversation, "t1", "Bash", kernel.now()))
        report = await kernel.ask(ReportUsage("agent"))
    assert {row.key: row.tool_calls for row in report.rows} == {"claude": 1, "cursor": 1, "dsh": 1}


async def test_sampling_keeps_a_call_with_its_result_and_every_token(mock_clock):
    async with open_test_kernel(PLUGINS) as kernel:
        await kernel.ask(ChangeUsageSettings(sample_rate=0.5))
        play(kernel, [event for turn in range(400) for event in dsh_events(5 * turn, failed=True)])
        found = await totals(kernel)
    assert 150 < found.tool_calls == found.tool_errors < 250 and found.input_tokens == 40_000


async def test_the_daily_cap_and_the_bound_on_waiting_calls(mock_clock):
    async with open_test_kernel(PLUGINS, settings={"analytics_collector": {"max_events_per_day": 1}}) as kernel:
        play(kernel, [dsh_events(5 * turn)[3] for turn in range(2500)])
        found = await kernel.ask(DiagnoseUsage())
        assert ((await totals(kernel)).tool_calls, found.stored["dropped"], found.activity["pending"]) == (
            1000,
            1500,
            2000,
        )
        dropped = [(await kernel.ask(ReportUsage(since=day))).dropped_events for day in (None, "2026-02-01")]
        assert dropped == [1500, 0]


async def test_what_happens_while_collecting_is_off_stays_out(mock_clock, home):
    async with open_test_kernel(PLUGINS) as kernel:
        await kernel.ask(ChangeUsageSettings(collect=False))
        play(kernel, dsh_events())
        write_files(
            home,
            {
                ".claude/projects/p/s.jsonl": jsonl(
                    *tool_call("off", at=kernel.now() + 10), *tool_call("on", at=kernel.now() + 90)
                )
            },
        )
        await kernel.advance(60)
        await kernel.ask(ChangeUsageSettings(collect=True, self_exclude=True))
        play(kernel, dsh_events(5, tool="mcp__vagus__ci_search"))
        assert (await totals(kernel)).tool_calls == 1


async def test_old_days_are_pruned_every_hour(mock_clock):
    async with open_test_kernel(PLUGINS, settings={"analytics_collector": {"retention_days": 2}}) as kernel:
        play(kernel, [*dsh_events(0, kernel.now() - 5 * 86400), *dsh_events(5, kernel.now())])
        assert (await totals(kernel)).turns == 2
        await kernel.advance(3601)
        assert (await totals(kernel)).turns == 1


async def test_track_counts_listed_names_within_each_callers_rate(mock_clock):
    async with open_test_kernel(PLUGINS, settings={"analytics_collector": {"track_names": ["shop.*"]}}) as kernel:
        for _ in range(150):
            track(kernel, "shop.sold")
        track(kernel, "shop.sold", 5, caller="till")
        track(kernel, "unlisted")
        report = await kernel.ask(ReportUsage())
    assert [(one.caller, one.count) for one in report.counters] == [("host", 100), ("till", 5)]
    assert report.refused_counts == 51


async def test_a_host_gets_usage_by_model_through_the_bus_alone(mock_clock):
    async with open_test_kernel("analytics_collector") as kernel:
        now = kernel.now()
        for name in ("r1", "r1", "", ""):
            kernel.publish(ModelResponded("host", "c", "claude-sonnet-4-6", now, 1000, 100, response_id=name))
        kernel.publish(ToolFinished("host", "c", "", "search", now, error=True, model="claude-sonnet-4-6"))
        kernel.publish(ToolFinished("host", "c", "t2", "search", now, model="small"))
        big, small = (await kernel.ask(ReportUsage("model"))).rows
    assert (big.input_tokens, big.tool_calls, big.tool_errors, big.cost_usd) == (3000, 1, 1, pytest.approx(0.0135))
    assert (small.key, small.tool_calls) == ("small", 1)


async def test_a_bad_event_costs_only_itself(mock_clock):
    async with open_test_kernel("analytics_collector") as kernel:
        now = kernel.now()
        bad = [
            *(ToolFinished("a", "c", "bad", "Bash", time) for time in (now * 1000, -1e15, float("nan"), "noon")),
            TurnStarted("a", "c", now * 1e9),
            ModelResponded("a", "c", "m", now * 1000),
        ]
        odd = [
            ToolFinished("\ud800", "other", "odd", {"not": "text"}, now, float("inf"), error=[1], model=7),
            ModelResponded("a", "c", None, now, 2**70, "many", cost_usd="free", tier=3),
            DshEvent("d", "turn/start", seq=2**70, time=now * 1e9, cwd="\ud800"),
        ]
        for number, event in enumerate(bad + odd):
            kernel.publish(ToolFinished("a", "c", f"t{number}", "Bash", now))
            kernel.publish(event)
        assert (await totals(kernel)).tool_calls == len(bad + odd) + 1
        assert len(kernel.dead_letters) == len(bad) and "seconds since 1970" in str(kernel.dead_letters[0])


async def test_two_reports_at_once_agree(mock_clock):
    async def report():
        found.append((await totals(kernel)).tool_calls)

    found = []
    async with open_test_kernel("analytics_collector") as kernel, trio.open_nursery() as nursery:
        await totals(kernel)
        for number in range(2000):
            kernel.publish(ToolFinished("a", "c", f"t{number}", "Bash", kernel.now()))
        for _ in range(3):
            nursery.start_soon(report)
    assert found == [2000] * 3


async def test_no_export_holds_a_control_character_or_a_secret(mock_clock):
    secret = "ghp_" + "a1B2" * 9
    async with open_test_kernel("analytics_collector") as kernel:
        kernel.publish(ToolFinished("a\x1b[2J", "c", "t", f"x\x1b]0;\x07\x9b {secret}", kernel.now(), model="m\x1b"))
        for form in ("csv", "json", "ndjson"):
            for by in (None, "tool", "agent", "model"):
                content = (await kernel.ask(ExportUsage(form, by))).content
                assert content.replace("\n", "").isprintable() and secret not in content


async def test_hooks_without_ids_count_until_the_log_is_there(mock_clock, home):
    async with open_test_kernel(PLUGINS) as kernel:
        kernel.publish(ToolFinished("claude", "s1", "", "Bash", kernel.now(), error=True))
        kernel.publish(TurnStarted("claude", "s1", kernel.now()))
        assert (await totals(kernel)).tool_calls == 1
        write_files(home, {".claude/projects/p/s.jsonl": jsonl(*tool_call("t1", failed=True), *tool_call("t2"))})
        kernel.publish(ToolFinished("claude", "s1", "", "Bash", kernel.now()))
        found = await totals(kernel)
    assert (found.tool_calls, found.tool_errors, found.turns) == (2, 1, 1)
