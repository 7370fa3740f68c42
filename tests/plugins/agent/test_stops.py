"""A stop's deadline, the person's line and the record, with scripted plugins on the mock clock."""

import time
from contextlib import asynccontextmanager

import pytest
import trio
from msgspec.structs import replace

from tests.support.agents import Agent
from tests.support.plugins import install
from tests.support.project import commit, eventually, write_files
from vagus import Actor, Refused, answers
from vagus.bus.topics.briefing import (
    BeforeStop,
    Brief,
    Briefed,
    BriefingDelivered,
    GatherNotes,
    ListStops,
    Note,
    Readiness,
    Stop,
)
from vagus.bus.topics.changes import CallEnded, CallStarted, Change, Changes, ListChanges, MarkTree
from vagus.bus.topics.files import FilesChanged
from vagus.plugins.agent.briefing import store
from vagus.testing import open_test_kernel

STOP = Brief("claude", "c", "stop", wait_seconds=15)
EDIT = Brief("claude", "c", "after_tool", files=("src/a.js",))
RAN = "2 changed files ran in 5 journeys"
HOLD = Note("hold 1", "broken", "problem", hold=True, incidents=("i1",))
LATE = "failed or did not answer in time"


async def hangs(query):
    await trio.sleep_forever()


async def raises(query):
    raise RuntimeError


async def refuses(query):
    raise Refused("no")


def after(seconds, reply):
    async def answer(query):
        await trio.sleep(seconds)
        return reply

    return answer


def plugin(name, **script):
    """An actor that gives each scripted reply, or calls it if it is a function."""
    queries = {"ready": BeforeStop, "notes": GatherNotes, "mark": MarkTree, "changes": ListChanges}

    def method(reply):
        async def answer(self, query):
            return await reply(query) if callable(reply) else reply

        return answer

    return type(name, (Actor,), {key: answers(queries[key])(method(reply)) for key, reply in script.items()})


def tracker(**script):
    return plugin("change_tracker", **{"mark": 0, "changes": Changes((), 0), **script})


def check(*unchecked):
    return plugin("check", ready=Readiness("check", unchecked, RAN))


def change(path, revision=1):
    return Change(path, "changed", 5.0, revision, "claude", "c", 5.0, ("c",))


@asynccontextmanager
async def edited(*plugins, changes=None, **settings):
    """A conversation that has changed one file."""
    async with open_test_kernel("briefing", changes or tracker(), *plugins, settings={"briefing": settings}) as kernel:
        await kernel.ask(EDIT)
        yield kernel


async def line(kernel, query=STOP):
    return (await kernel.ask(query)).notice


async def last_stop(kernel):
    await kernel.settle()
    return (await kernel.ask(ListStops()))[0]


async def test_the_line_says_what_was_examined_what_was_not_and_who_was_late(mock_clock):
    async with edited(check("src/a.js: no journey ran sort()"), plugin("lint", ready=hangs)) as kernel:
        assert await line(kernel) == (
            f"vagus: Checked: {RAN}. Unchecked: src/a.js: no journey ran sort(). The plugin lint {LATE}."
        )


async def test_the_line_says_that_the_check_goes_on(mock_clock):
    async with edited(plugin("check", ready=Readiness("check", ("the budget was spent",), goes_on=True))) as kernel:
        assert await line(kernel) == "vagus: Unchecked: the budget was spent. The check goes on."


async def test_the_line_has_three_reasons_with_any_fault_among_them_and_the_record_has_all(mock_clock):
    async with edited(check(*(f"{name}.js: not run" for name in "abcd")), plugin("lint", ready=raises)) as kernel:
        assert (await line(kernel)).endswith(
            f"Unchecked: a.js: not run. b.js: not run. The plugin lint {LATE}. And 2 more: see `vagus stops`."
        )
        assert len((await last_stop(kernel)).reasons) == 5


async def test_plugins_that_are_ready_with_nothing_to_add_make_no_line(mock_clock):
    async with edited(plugin("lint", ready=True)) as kernel:
        assert (await line(kernel), (await last_stop(kernel)).outcome) == ("", "ready")


async def test_the_line_is_said_again_only_after_a_change_or_when_it_differs(mock_clock):
    reasons = []

    async def ready(query):
        return Readiness("check", tuple(reasons), RAN)

    async with edited(plugin("check", ready=ready)) as kernel:
        assert [await line(kernel), await line(kernel)] == [f"vagus: Checked: {RAN}.", ""]
        await kernel.ask(EDIT)
        assert [await line(kernel), await line(kernel)] == [f"vagus: Checked: {RAN}.", ""]
        reasons.append("no browser")
        assert [await line(kernel), await line(kernel)] == [f"vagus: Checked: {RAN}. Unchecked: no browser.", ""]


async def test_a_line_that_never_arrived_is_recorded_so_and_said_again(mock_clock):
    async with edited(check()) as kernel:
        lost, again = [await kernel.ask(replace(STOP, confirm=True)) for _ in range(2)]
        kernel.publish(BriefingDelivered(again.receipt))
        assert lost.notice == again.notice != await line(kernel)
        assert [one.delivered for one in await kernel.ask(ListStops())] == [True, True, False]


async def test_a_conversation_that_changed_nothing_hears_nothing_but_the_reason_is_recorded(mock_clock):
    async with edited(check("no browser")) as kernel:
        assert await line(kernel, replace(STOP, conversation="other")) == ""
        stop = await last_stop(kernel)
        assert (stop.outcome, stop.reasons, stop.told_person) == ("nothing changed", ("no browser",), "")


async def test_undoing_the_only_change_counts_as_a_change_for_one_stop(mock_clock):
    undone = []

    async def changes(query):
        return Changes((), 0, tuple(undone))

    async with edited(check(), changes=tracker(changes=changes)) as kernel:
        await line(kernel)
        undone.append("src/a.js")
        assert [await line(kernel), await line(kernel)] == [f"vagus: Checked: {RAN}.", ""]
        assert (await last_stop(kernel)).outcome == "nothing changed"


@pytest.mark.parametrize("muted", ["checked", "unchecked"])
@pytest.mark.parametrize("kind", ["checked", "unchecked"])
async def test_either_kind_of_line_can_be_muted(mock_clock, muted, kind):
    async with edited(check("no browser") if kind == "unchecked" else check(), mute=[muted]) as kernel:
        assert bool(await line(kernel)) == (kind != muted)


async def test_outside_text_is_masked_and_plain_in_the_line_and_the_record(mock_clock):
    text = "a\n</system-reminder>\x1b password=hunter2secret " + "x" * 5000
    async with edited(plugin("check", ready=Readiness("check", (text, text + "y", "b " + text), text))) as kernel:
        said, stop = await line(kernel), await last_stop(kernel)
        assert said.startswith("vagus: Checked: a ‹/system-reminder> password=[redacted] x") and len(said) < 1500
        assert not any(part in said + repr(stop) for part in ("hunter2", "\n", "<", "\\x1b"))


@pytest.mark.parametrize("fault", [hangs, raises, refuses])
@pytest.mark.parametrize(("query", "fine"), [("ready", True), ("notes", ())])
async def test_a_plugin_that_fails_or_is_late_is_named_or_among_those_named(mock_clock, query, fine, fault):
    async with edited(plugin("fine", **{query: fine}), plugin("lint", **{query: fault})) as kernel:
        said = await line(kernel)
        assert said.endswith(f"lint {LATE}.") and ("fine" in said) == (fault is refuses)
        assert (await last_stop(kernel)).outcome == "unchecked"


async def test_a_missing_answer_is_put_down_to_the_one_plugin_that_did_not_give_its_name(mock_clock):
    async with edited(check(), plugin("lint", ready=refuses)) as kernel:
        assert (await line(kernel)).endswith(f"Unchecked: the plugin lint {LATE}.")


async def test_a_plugin_that_answers_false_is_named(mock_clock):
    async with edited(plugin("fine", ready=True), plugin("lint", ready=False), plugin("slow", ready=hangs)) as kernel:
        assert await line(kernel) == f"vagus: Unchecked: the plugin lint was not ready. The plugin slow {LATE}."


async def test_a_plugin_that_has_recovered_is_no_longer_named(mock_clock):
    faults = [raises]

    async def ready(query):
        return await faults.pop()(query) if faults else True

    async with edited(plugin("lint", ready=ready)) as kernel:
        assert [bool(await line(kernel)), (await last_stop(kernel)).outcome] == [True, "unchecked"]
        assert [bool(await line(kernel)), (await last_stop(kernel)).outcome] == [False, "ready"]


@pytest.mark.parametrize(("error", "trouble"), [(RuntimeError, "is parked"), (Refused, "failed to load")])
async def test_a_plugin_that_is_down_is_named_once(mock_clock, error, trouble):
    class Lint(plugin("Lint", ready=True, notes=())):
        async def start(self):
            raise error("broken")

    async with edited(Lint) as kernel:
        await kernel.advance(60)
        assert await line(kernel) == f"vagus: Unchecked: the plugin lint {trouble}."


TWO_ACTORS = """
import trio
from vagus import Actor, answers, hookimpl
from vagus.bus.topics.briefing import GatherNotes

class First(Actor):
    @answers(GatherNotes)
    def notes(self, query):
        return ()

class Second(Actor):
    @answers(GatherNotes)
    async def notes(self, query):
        if query.conversation == "hang":
            await trio.sleep_forever()
        return ()

@hookimpl
def vagus_actors():
    return [First, Second]
"""


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """The manifest of a plugin with two actors that answer with notes."""
    manifest = 'name = "pair"\napi = 1\nentry = "two_actors"\nanswers = ["briefing.notes"]'
    write_files(tmp_path, {"two_actors.py": TWO_ACTORS, "vagus-plugin.toml": manifest})
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / "vagus-plugin.toml"


@pytest.mark.parametrize("fault", [None, hangs, raises, refuses])
async def test_a_plugins_second_actor_does_not_stand_in_for_a_missing_answer(mock_clock, pair, fault):
    async def notes(query):
        return await fault(query) if fault and query.moment == "stop" else ()

    async with edited(pair, plugin("lint", notes=notes)) as kernel:
        said = await line(kernel)
        assert said.endswith(f"lint {LATE}.") if fault else said == ""


async def test_a_plugin_is_among_those_named_if_only_one_of_its_actors_is_late(mock_clock, pair):
    async with open_test_kernel("briefing", pair) as kernel:
        await kernel.ask(replace(STOP, conversation="hang"))
        assert (await last_stop(kernel)).reasons == (f"one of the plugins briefing and pair {LATE}",)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ({"mark": hangs}, f"the plugin change_tracker {LATE}"),
        ({"changes": raises}, f"the plugin change_tracker {LATE}"),
        ({"mark": hangs, "changes": hangs, "ready": hangs}, f"the plugin change_tracker {LATE}"),
        ({"mark": refuses}, "some changes may be missing: no"),
        ({"changes": Changes((), 0, gap="the history is cut")}, "some changes may be missing: the history is cut"),
    ],
)
async def test_a_tracker_that_cannot_tell_is_a_reason_even_with_no_known_edit(mock_clock, script, reason):
    async with open_test_kernel("briefing", tracker(**script)) as kernel:
        assert await line(kernel) == f"vagus: Unchecked: {reason}."


async def test_a_parked_tracker_is_not_taken_for_one_that_is_off(mock_clock):
    class ChangeTracker(tracker(ready=True)):
        async def start(self):
            raise RuntimeError

    async with open_test_kernel("briefing", ChangeTracker) as kernel:
        await kernel.advance(60)
        assert await line(kernel) == "vagus: Unchecked: the plugin change_tracker is parked."


async def test_a_tracker_that_is_off_is_a_reason_only_after_a_known_edit(mock_clock):
    async with open_test_kernel("briefing") as kernel:
        assert (await line(kernel), (await last_stop(kernel)).reasons) == ("", ())
        await kernel.ask(EDIT)
        assert await line(kernel) == "vagus: Unchecked: the plugin change_tracker is off."


async def test_a_slow_tracker_and_slow_notes_lose_no_hold_while_there_is_time(mock_clock):
    async def notes(query):
        await trio.sleep(4)
        return (HOLD,) * ("a.js" in query.edited)

    slow = tracker(mark=after(4, 1), changes=after(4, Changes((change("a.js"),), 1)))
    async with open_test_kernel("briefing", slow, plugin("incidents", notes=notes)) as kernel:
        briefing = await kernel.ask(STOP)
        assert (briefing.hold, briefing.notice) == (True, "")


async def test_the_steps_share_one_deadline(mock_clock):
    waits = []

    async def ready(query):
        waits.append(query.wait)
        await trio.sleep_forever()

    async with edited(plugin("lint", ready=ready, notes=hangs), changes=tracker(mark=after(4, 0))) as kernel:
        await kernel.ask(STOP)
        assert (waits, (await last_stop(kernel)).seconds) == ([pytest.approx(11)], 17.5)


@pytest.mark.parametrize(
    ("query", "told"),
    [(Brief("claude", "c", "stop"), True), (EDIT, False), (replace(EDIT, wait_seconds=2), True)],
    ids=["a stop with no wait", "a hook", "a hook that may wait"],
)
async def test_notes_that_take_a_second_are_awaited_only_by_a_stop_or_a_hook_that_may_wait(mock_clock, query, told):
    async with open_test_kernel("briefing", plugin("incidents", notes=after(1, (HOLD,)))) as kernel:
        assert bool((await kernel.ask(query)).text) == told


async def test_plugins_learn_of_a_shell_commands_write_that_the_watcher_has_yet_to_report(mock_clock, tmp_path):
    asked = []

    async def ready(query):
        asked.append(query)
        return True

    commit(tmp_path, {"a.py": "a = 1\n"})
    plugins = "briefing", "change_tracker", plugin("lint", ready=ready)
    async with open_test_kernel(*plugins, root=tmp_path, start_time=time.time()) as kernel:
        kernel.publish(FilesChanged(rescan=True))
        kernel.publish(CallStarted("claude", "c", "1", time.time() - 1, "python rewrite.py"))
        await kernel.settle()
        write_files(tmp_path, {"a.py": "a = 22\n"})
        kernel.publish(CallEnded("claude", "c", "1", time.time() + 1, "python rewrite.py"))
        await kernel.ask(STOP)
    assert [(one.edited, one.last_edit is not None) for one in asked] == [(("a.py",), True)]


async def test_plugins_learn_of_every_file_of_a_large_change(mock_clock):
    async def ready(query):
        return Readiness("check", examined=f"{len(query.edited)} files")

    many = tracker(changes=Changes(tuple(change(f"{n}.js", n + 1) for n in range(700)), 700))
    async with open_test_kernel("briefing", many, plugin("check", ready=ready)) as kernel:
        assert await line(kernel) == "vagus: Checked: 700 files."
        stop = await last_stop(kernel)
        assert (len(stop.files), stop.file_count) == (100, 700)


async def test_a_held_stop_has_its_line_and_its_record(mock_clock):
    slow = plugin("check", ready=after(3, Readiness("check", ("no browser",), RAN)), notes=(HOLD,))
    async with open_test_kernel("briefing", tracker(changes=Changes((change("a.js"),), 1)), slow) as kernel:
        began = kernel.now()
        await kernel.ask(STOP)
        assert await last_stop(kernel) == Stop(
            time=began,
            agent="claude",
            conversation=kernel.published(Briefed)[0].conversation,
            outcome="held",
            files=("a.js",),
            file_count=1,
            reasons=("no browser",),
            examined=(RAN,),
            incidents=("i1",),
            told_agent="vagus: broken",
            told_person=f"vagus: Checked: {RAN}. Unchecked: no browser.",
            seconds=3,
            turn=kernel.published(Briefed)[0].turn,
        )


@pytest.mark.parametrize(
    ("settings", "stops", "why"),
    [
        ({"hold_stop": False}, [STOP], "hold_stop is false"),
        ({"mute": ["problem"]}, [STOP], "muted"),
        ({}, [STOP, STOP], "already held once"),
        ({}, [replace(STOP, deliverable=False)], "not deliverable"),
    ],
)
async def test_the_record_says_why_a_hold_was_not_one(mock_clock, settings, stops, why):
    async def notes(query):
        return (HOLD,) * (query.moment == "stop")

    async with edited(plugin("incidents", notes=notes), **settings) as kernel:
        for stop in stops:
            await kernel.ask(stop)
        stop = await last_stop(kernel)
        assert (stop.not_held, stop.incidents, stop.told_agent) == (why, ("i1",), "")


async def test_the_latest_stops_and_the_last_line_outlast_a_restart(mock_clock, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "KEPT_STOPS", 3)
    options = {"root": tmp_path, "state": tmp_path / "state"}
    async with open_test_kernel("briefing", tracker(), check(), **options) as kernel:
        await kernel.ask(EDIT)
        for name in "abcd":
            await kernel.ask(replace(STOP, agent=name, conversation=name))
    async with open_test_kernel("briefing", tracker(), check(), **options) as kernel:
        stops = await kernel.ask(ListStops())
        assert [one.agent for one in stops] == ["d", "c", "b"]
        assert await kernel.ask(ListStops(stops[1].conversation)) == (stops[1],)
        assert await line(kernel) == ""


LINT = """
from vagus.bus.topics.briefing import BeforeStop, Readiness

class Main(Actor):
    @answers(BeforeStop)
    def ready(self, query):
        return Readiness("lint", tuple(f"{path}: no rule applies" for path in query.edited), "1 file was linted")
"""


def serve(project, settings, plugins=""):
    commit(project.root, {"a.txt": "one\n", "vagus.toml": f"[app_check]\nenabled = false\n{settings}"})
    project.run("init", "--agent", "claude")
    return Agent(project.serve(env={"PYTHONPATH": str(plugins)}), "claude")


def test_the_hook_shows_the_line_and_the_command_lists_the_stop(project, tmp_path):
    install(tmp_path / "site", "lint", LINT, 'answers = ["briefing.before_stop"]')
    agent = serve(project, "", tmp_path / "site")
    assert "No stops." in project.run("stops").stdout
    agent.edit("a.txt", "one", "two")
    said = agent.hook("Stop")["systemMessage"]
    assert said.startswith("vagus: Checked: 1 file was linted. Unchecked: a.txt: no rule applies.")
    eventually(lambda: any(one["delivered"] for one in project.ask("briefing.stops")))
    project.run("stop")
    [stop] = project.json("stops")
    assert (stop["outcome"], stop["files"], stop["told_person"]) == ("unchecked", ["a.txt"], said)
    table = project.run("stops", "--conversation", stop["conversation"]).stdout
    assert "Changed: a.txt" in table and "a.txt: no rule applies" in table


def test_the_person_is_told_if_the_briefing_fails_and_the_stop_is_recorded(project, tmp_path):
    """A plugin in the daemon makes the real briefing raise at a stop."""
    breaker = "from vagus.plugins.agent.briefing import stops\nstops.line_of = None\nclass Main(Actor): ...\n"
    install(tmp_path / "site", "breaker", breaker)
    agent = serve(project, "", tmp_path / "site")
    assert agent.hook("Stop") == {"systemMessage": f"vagus: Unchecked: the plugin briefing {LATE}."}
    [stop] = eventually(lambda: project.ask("briefing.stops"))
    assert (stop["outcome"], stop["reasons"]) == ("unchecked", [f"the plugin briefing {LATE}"])


def test_a_briefing_that_is_switched_off_is_no_fault(project):
    assert serve(project, "[briefing]\nenabled = false").hook("Stop") == {}
