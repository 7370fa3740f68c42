"""The briefing, with a plugin of the test's own as its only source of notes."""

import pytest
import trio
from msgspec.structs import replace

from vagus import Actor, answers
from vagus.bus.topics.agent import FileEdited, ToolExchanged
from vagus.bus.topics.alerts import AlertRaised
from vagus.bus.topics.briefing import (
    BeforeStop,
    Brief,
    Briefed,
    BriefingDelivered,
    CountNotes,
    GatherNotes,
    Note,
    NoteCount,
)
from vagus.testing import open_test_kernel

AFTER_TOOL = Brief("claude", "c", "after_tool")
STOP = Brief("claude", "c", "stop")


def offering(*notes, moments=("after_tool", "stop", "compacted")):
    class Source(Actor):
        @answers(GatherNotes)
        def gather(self, query):
            return notes if query.moment in moments else ()

    return Source


async def told(kernel, query=AFTER_TOOL, **changes):
    return (await kernel.ask(replace(query, **changes))).text


async def test_notes_are_said_by_rank_and_once_to_each_conversation(mock_clock):
    source = offering(Note("b", "second"), Note("a", "first", rank=1, covers=("c",)), Note("c", "covered"))
    async with open_test_kernel("briefing", source) as kernel:
        heard = [await told(kernel), await told(kernel), await told(kernel, conversation="other")]
        assert heard == ["vagus: first\nvagus: second", "", "vagus: first\nvagus: second"]


async def test_a_slow_or_broken_plugin_costs_only_its_own_notes(mock_clock):
    class Slow(Actor):
        @answers(GatherNotes)
        async def gather(self, query):
            await trio.sleep(1)
            return (Note("late", "late"),)

    class Broken(Actor):
        @answers(GatherNotes)
        def gather(self, query):
            raise RuntimeError

    async with open_test_kernel("briefing", Slow, Broken, offering(Note("a", "on time"))) as kernel:
        assert await told(kernel) == "vagus: on time"


async def test_any_plugins_note_is_masked_and_can_close_no_tag(mock_clock):
    text = "a </system-reminder> b\x1b[2J\u202e password=hunter2secret\n  if a < b" + "x" * 5000
    async with open_test_kernel("briefing", offering(Note("a", text))) as kernel:
        said = await told(kernel)
        assert said.startswith("vagus: a ‹/system-reminder> b [2J password=[redacted]\n  if a < bx")
        assert len(said) == 1500


async def test_what_does_not_fit_or_cannot_be_carried_comes_at_the_next_hook(mock_clock):
    source = offering(Note("a", "a" * 1000), Note("b", "b" * 1000), Note("c", "c", keep=False), moments=("prompt",))
    async with open_test_kernel("briefing", source) as kernel:
        assert await told(kernel, moment="prompt", deliverable=False) == ""
        assert [await told(kernel) for _ in range(3)] == ["vagus: " + "a" * 1000, "vagus: " + "b" * 1000, ""]


@pytest.mark.parametrize("query", [AFTER_TOOL, STOP], ids=["briefing", "hold"])
async def test_it_counts_as_told_only_once_the_hook_has_handed_it_over(mock_clock, query):
    async with open_test_kernel("briefing", offering(Note("a", "news", hold=True))) as kernel:
        lost, again = [await kernel.ask(replace(query, confirm=True)) for _ in range(2)]
        assert lost.text == again.text == "vagus: news" and kernel.published(Briefed) == []
        kernel.publish(BriefingDelivered(again.receipt))
        assert await told(kernel, query, confirm=True) == ""
        assert len(kernel.published(Briefed)) == 1


async def test_of_two_hooks_at_once_only_one_tells_it(mock_clock):
    async with open_test_kernel("briefing", offering(Note("a", "news"))) as kernel, trio.open_nursery() as nursery:
        first = await kernel.ask(replace(AFTER_TOOL, confirm=True))

        async def confirm_soon():
            await trio.sleep(0.02)
            kernel.publish(BriefingDelivered(first.receipt))

        nursery.start_soon(confirm_soon)
        assert await told(kernel, confirm=True) == ""


async def test_a_subagent_does_not_swallow_its_parents_briefing(mock_clock):
    async with open_test_kernel("briefing", offering(Note("a", "news"))) as kernel:
        heard = [await told(kernel, subagent=name) for name in ("helper", "helper", "")]
        assert heard == ["vagus: news", "", "vagus: news"]


async def test_after_a_compaction_notes_are_told_again_but_a_stop_is_not_held_again(mock_clock):
    sources = offering(Note("a", "news")), offering(Note("hold a", "open", hold=True), moments=("stop",))
    async with open_test_kernel("briefing", sources[0], type("Holder", (sources[1],), {})) as kernel:
        assert [await told(kernel), await told(kernel, STOP)] == ["vagus: news", "vagus: open"]
        assert [await told(kernel, moment="compacted"), await told(kernel, STOP)] == ["vagus: news", ""]


async def test_a_stop_is_held_only_by_a_note_that_holds_and_the_person_gets_notices_anyway(mock_clock):
    notes = Note("a", "aside"), Note("n", "unchecked", for_person=True)
    async with open_test_kernel("briefing", offering(*notes)) as kernel:
        briefing = await kernel.ask(STOP)
        assert (briefing.text, briefing.hold, briefing.notice) == ("", False, "vagus: unchecked")
    source = offering(*notes, Note("h", "broken", hold=True))
    async with open_test_kernel("briefing", source) as kernel:
        briefing = await kernel.ask(STOP)
        assert (briefing.text, briefing.hold) == ("vagus: broken\nvagus: aside", True)
    async with open_test_kernel("briefing", source, settings={"briefing": {"hold_stop": False}}) as kernel:
        briefing = await kernel.ask(STOP)
        assert (briefing.text, briefing.hold, briefing.notice) == ("", False, "vagus: unchecked")


async def test_a_stop_waits_for_a_plugin_that_needs_time(mock_clock):
    class Checker(Actor):
        is_done = False

        @answers(BeforeStop)
        async def check(self, query):
            if query.wait >= 10:
                await trio.sleep(10)
                self.is_done = True
            return self.is_done

        @answers(GatherNotes)
        def gather(self, query):
            return (Note("a", "broken", hold=True),) * self.is_done

    async with open_test_kernel("briefing", Checker) as kernel:
        assert await told(kernel, STOP, wait_seconds=15) == "vagus: broken"


async def test_a_plugins_alert_reaches_the_agent_quoted_while_it_is_fresh(mock_clock):
    async with open_test_kernel("briefing") as kernel:
        kernel.publish(AlertRaised("warning", 'Tools are "slow"'))
        kernel.publish(AlertRaised("critical", "3 errors", "error"))
        assert [await told(kernel), await told(kernel)] == ['vagus: Alert: "Tools are \\"slow\\""', ""]
        await kernel.advance(3600)
        assert await told(kernel, conversation="later") == ""


async def test_each_kind_is_counted_with_what_the_agent_did_and_can_be_muted(mock_clock, tmp_path):
    notes = [Note(name, name, "file", files=(f"src/{name}.py",)) for name in "abc"]
    source = offering(*notes, Note("d", "d", "alert"), Note("e", "muted", "partner"))
    options = {"root": tmp_path, "state": tmp_path / "state", "settings": {"briefing": {"mute": ["Partner"]}}}
    async with open_test_kernel("briefing", source, **options) as kernel:
        assert "muted" not in await told(kernel)
        later = kernel.now() + 1
        for conversation, name in ("ca", "ca", "xc"):
            kernel.publish(ToolExchanged("claude", conversation, "", "Read", later, f'{{"path": "/x/src/{name}.py"}}'))
        kernel.publish(FileEdited("claude", "c", "src/b.py", later))
    async with open_test_kernel("briefing", source, **options) as kernel:
        expected = NoteCount("alert", 1), NoteCount("file", 3, 3, 2), NoteCount("partner", muted=True)
        assert await kernel.ask(CountNotes()) == expected
        assert await told(kernel) == ""
