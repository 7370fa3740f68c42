from tests.support.logs import dsh_events, dsh_header, jsonl, tool_call
from tests.support.project import write_files
from vagus import track
from vagus.bus.topics.agent import ToolFinished
from vagus.bus.topics.usage import ChangeUsageSettings, DiagnoseUsage, DshEvent, ReportUsage, UsageChanged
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
