"""Queries with many answerers, and values that plugins provide."""

import sys

import pytest
import trio

from tests.support.plugins import install
from tests.support.project import write_files
from vagus import Actor, Client, PluginError, Query, Refused, answers, start_in_thread
from vagus.testing import open_test_kernel


class Poll(Query[tuple[str, ...]]):
    topic = "test.poll"
    many = True


def voter(name, reply):
    async def vote(self, query):
        return await reply()

    return type(name, (Actor,), {"vote": answers(Poll)(vote)})


def saying(word, after=0):
    async def reply():
        await trio.sleep(after)
        return word

    return reply


def raising(error):
    async def reply():
        raise error

    return reply


async def test_replies_come_in_the_order_of_the_plugins_and_are_worked_out_at_once(mock_clock):
    voters = voter("Late", saying(("late",), 3)), voter("Early", saying(["early"], 2))
    async with open_test_kernel(*voters) as kernel:
        began = kernel.now()
        assert await kernel.ask_all(Poll()) == [("late",), ("early",)]
        assert kernel.now() - began == 3


async def test_a_slow_broken_unwilling_or_mistyped_answerer_costs_only_its_own_reply(mock_clock):
    voters = [
        voter("Slow", trio.sleep_forever),
        voter("Broken", raising(SystemExit())),
        voter("Unwilling", raising(Refused("no"))),
        voter("Mistyped", saying((1,))),
        voter("Good", saying(("yes",))),
    ]
    async with open_test_kernel(voters) as kernel:
        began = kernel.now()
        assert await kernel.ask_all(Poll(), timeout=2) == [("yes",)]
        assert kernel.now() - began == 2
        assert {letter.plugin for letter in kernel.dead_letters} == {"broken", "mistyped"}


async def test_no_answerer_is_no_replies_and_plain_ask_says_what_to_use(mock_clock):
    async with open_test_kernel() as kernel:
        assert await kernel.ask_all(Poll()) == []
        kernel.answer(Poll, lambda query: ("a",))
        kernel.answer(Poll, lambda query: ("b",))
        assert await kernel.ask_all(Poll()) == [("a",), ("b",)]
        with pytest.raises(PluginError, match="ask_all"):
            await kernel.ask(Poll())


def test_a_threaded_host_asks_all(tmp_path):
    with start_in_thread(tmp_path, plugins=[voter("A", saying(("a",))), voter("B", saying(("b",)))]) as kernel:
        assert kernel.ask_all(Poll()) == [("a",), ("b",)]


def test_commands_http_and_tools_get_the_list_of_replies(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    poll = "class Poll(Query[str]):\n    topic = 'town.poll'\n    many = True\n    agent_tool = 'poll'\n"
    main = "class Main(Actor):\n    @answers(Poll)\n    def vote(self, query):\n        return self.plugin_name\n"
    install(tmp_path / "site", "north", poll + main, 'answers = ["town.poll"]')
    install(tmp_path / "site", "south", "from north import Poll\n" + main, 'answers = ["town.poll"]')
    assert project.json("town.poll") == ["north", "south"]
    assert project.serve().json("town.poll") == ["north", "south"]
    assert project.ask("tools.call", name="poll") == '["north","south"]'


def provider(folder, name, returns, provides='["agents"]'):
    code = f"from vagus import *\nfrom vagus.agents import *\n@hookimpl\ndef vagus_agents():\n    return {returns}\n"
    manifest = f'name = "{name}"\napi = 1\nentry = "{name}"\nprovides = {provides}\n'
    write_files(folder, {f"{name}.py": code, f"{name}.toml": manifest})
    return folder / f"{name}.toml"


async def test_a_broken_or_switched_off_provider_costs_only_itself(mock_clock, tmp_path, monkeypatch):
    names = []

    class Consumer(Actor):
        async def start(self):
            names.extend(agent.name for agent in self.provided("agents"))
            assert self.provided("agents") is self.provided("agents")

    providers = [
        provider(tmp_path, "raising_provider", "1 / 0"),
        provider(tmp_path, "mistyped_provider", "['x']"),
        provider(tmp_path, "undeclared_provider", "[Agent('undeclared')]", provides="[]"),
        provider(tmp_path, "off_provider", "[Agent('off')]"),
        provider(tmp_path, "good_provider", "[Agent('good')]"),
    ]
    monkeypatch.syspath_prepend(tmp_path)
    async with open_test_kernel(Consumer, providers, settings={"off_provider": {"enabled": False}}) as kernel:
        _, raising, mistyped, undeclared, off, good = kernel.status().plugins
    assert "claude" in names and names[-1] == "good" and not {"off", "undeclared"} & set(names)
    assert "ZeroDivisionError" in raising.problem and "list of Agent values" in mistyped.problem
    assert '"agents" in `provides`' in undeclared.problem
    assert (off.state, good.state) == ("disabled", "running")


def test_a_command_gets_what_is_provided_unless_the_project_switches_it_off(project):
    assert "python" in {language.name for language in Client(str(project.root)).provided("languages")}
    project.write({"vagus.toml": "[languages]\nenabled = false"})
    assert Client(str(project.root)).provided("languages") == ()


async def test_a_host_gets_the_plugins_that_its_choice_needs(mock_clock):
    async with open_test_kernel("hotspot_analyzer") as kernel:
        assert "code_parser" in {plugin.name for plugin in kernel.status().plugins}


async def test_a_query_may_still_have_a_field_called_many(mock_clock):
    class Order(Query[int]):
        topic = "test.order"

        many: int

    async with open_test_kernel() as kernel:
        kernel.answer(Order, lambda order: order.many)
        assert await kernel.ask(Order(3)) == 3


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("\n1 / 0", "faulty.py:2). Correct that"),
        ("import nowhere_to_be_found", "faulty.py:1). Install what it needs"),
        ("def", "line 1). Correct that"),
        ("", "implements no hook"),
        ("import vagus\n@vagus.hookimpl\ndef vagus_actors(kernel): ...", "without arguments"),
        ("import vagus\n@vagus.hookimpl\ndef vagus_actor(): ...", "The hooks are vagus_actors()"),
    ],
)
async def test_a_plugin_that_cannot_be_imported_is_told_where_and_why(mock_clock, tmp_path, monkeypatch, code, advice):
    write_files(tmp_path, {"faulty.py": code, "m.toml": 'name = "faulty"\napi = 1\nentry = "faulty"'})
    monkeypatch.delitem(sys.modules, "faulty", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    async with open_test_kernel(tmp_path / "m.toml") as kernel:
        assert advice in kernel.status().plugins[0].problem
