"""Each of the five capabilities works for a host through the bus alone, and writes what docs/embedding.md says."""

import json
import time

import pytest

from tests.support.project import commit, write_files
from vagus.bus.topics.agent import AgentReplied, ToolFinished
from vagus.bus.topics.alerts import AlertRaised
from vagus.bus.topics.browser import Behavior, BehaviorsRecorded, ErrorsRecorded, PageError
from vagus.bus.topics.code import HotspotsChanged, RankHotspots
from vagus.bus.topics.files import FileChange, FilesChanged
from vagus.bus.topics.lessons import AcceptLessons
from vagus.bus.topics.usage import ModelResponded, ReportUsage
from vagus.testing import open_test_kernel

CANDIDATE = {
    "decision": "An empty cart is a valid state",
    "alternatives": ["Disabling Pay (rejected: a cart also empties when its last item expires)"],
    "signal": "Checkout crashed only when cart.items was empty",
    "trigger": "Reading the first item of a cart",
}


def files_in(root):
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return {path.as_posix() for path in paths if path.parts[0] != ".git"}


@pytest.mark.parametrize(
    ("plugin", "event", "kind", "file"),
    [
        ("alert_detector", ErrorsRecorded((PageError(id="e", message="boom"),)), "error", "error.json"),
        (
            "behavior_detector",
            BehaviorsRecorded(tuple(Behavior(f"b{n}", "rage_click", selector="#pay") for n in range(3))),
            "frustration",
            "behavior.json",
        ),
    ],
)
async def test_the_detectors_turn_records_into_alerts(mock_clock, tmp_path, plugin, event, kind, file):
    async with open_test_kernel(plugin, root=tmp_path) as kernel:
        kernel.publish(event)
        await kernel.advance(1)
        assert [alert.type for alert in kernel.published(AlertRaised)] == [kind]
    assert files_in(tmp_path) == {".agent-aware/.gitignore", f".agent-aware/alert/{file}"}


async def test_usage_is_reported_by_model(mock_clock, tmp_path):
    async with open_test_kernel("analytics_collector", root=tmp_path) as kernel:
        kernel.publish(ModelResponded("app", "c", "claude-sonnet-4-5", kernel.now(), 1000, 200))
        kernel.publish(ToolFinished("app", "c", "call-1", "search", kernel.now(), model="claude-sonnet-4-5"))
        [row] = (await kernel.ask(ReportUsage("model"))).rows
    assert (row.key, row.input_tokens, row.output_tokens, row.tool_calls) == ("claude-sonnet-4-5", 1000, 200, 1)
    assert files_in(tmp_path) == set()


async def test_the_hotspot_ranking_follows_file_changes(mock_clock, tmp_path):
    commit(tmp_path, {"a.py": "def f(x):\n    return x\n"})
    async with open_test_kernel("hotspot_analyzer", root=tmp_path, start_time=time.time()) as kernel:
        assert [spot.complexity for spot in (await kernel.ask(RankHotspots())).hotspots] == [1]
        write_files(tmp_path, {"a.py": "def f(x):\n    return 1 if x else 2\n"})
        kernel.publish(FilesChanged((FileChange("a.py"),)))
        await kernel.advance(60)
        assert [spot.complexity for spot in kernel.published(HotspotsChanged)[-1].hotspots] == [2]
    assert files_in(tmp_path) == {"a.py"}


async def test_a_reply_becomes_a_lesson(mock_clock, tmp_path):
    async with open_test_kernel("experience_collector", root=tmp_path) as kernel:
        kernel.publish(AgentReplied("app", "c", f"Done.\n<!-- EXP-CANDIDATE {json.dumps(CANDIDATE)} -->", kernel.now()))
        await kernel.settle()
        assert len(kernel.published("lessons.staged")) == 1
        await kernel.ask(AcceptLessons(all=True))
    assert {name.removeprefix(".workflow/context/") for name in files_in(tmp_path)} == {
        "session/.gitignore",
        "session/pending-compounding-candidates.json",
        "experience/INDEX.md",
        "experience/an-empty-cart-is-a-valid-state.md",
    }
