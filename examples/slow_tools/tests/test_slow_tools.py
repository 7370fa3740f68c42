from pathlib import Path

import slow_tools

from vagus.bus.topics.agent import ToolFinished
from vagus.bus.topics.alerts import AlertRaised
from vagus.testing import open_test_kernel

MANIFEST = Path(slow_tools.__file__).with_name("vagus-plugin.toml")


def call(tool, seconds):
    return ToolFinished("claude", "c", "", tool, time=0, duration_ms=seconds * 1000)


async def test_slow_calls_raise_one_alert_a_minute(mock_clock):
    async with open_test_kernel(MANIFEST) as kernel:
        kernel.publish(call("Bash", 30))
        await kernel.advance(1)
        kernel.publish(call("Read", 1))
        kernel.publish(call("WebFetch", 12))
        await kernel.advance(58)
        assert [alert.summary for alert in kernel.published(AlertRaised)] == ["Slow: Bash"]

        await kernel.advance(2)
        assert kernel.published(AlertRaised)[-1].summary == "Slow: WebFetch"
        assert [one.tool for one in await kernel.ask(slow_tools.ListSlowTools())] == ["Bash", "WebFetch"]
