"""A plugin is held to its manifest, and a bad manifest says how to mend it."""

import sys
import types

import pytest

import vagus
from tests.support.messages import Count, Other, Ping, Pong, Whisper, status_of
from vagus import Actor, NoAnswerer, PluginError, Refused, answers, on
from vagus.bus.topics.kernel import GetStatus, GetTopicGraph, Link
from vagus.kernel.loading import discovery
from vagus.kernel.loading.graph import as_mermaid
from vagus.kernel.loading.manifest import read_manifest
from vagus.testing import open_test_kernel


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    def make(name, keys, *actors):
        module = types.ModuleType(name)
        module.vagus_actors = vagus.hookimpl(lambda: list(actors))
        monkeypatch.setitem(sys.modules, name, module)
        path = tmp_path / f"{name}.toml"
        path.write_text(f'name = "{name}"\napi = 1\nentry = "{name}"\n{keys}')
        return path

    return make


def listener(selector, heard=None):
    class Listener(Actor):
        @on(selector)
        def take(self, event):
            heard.append(event)

    return Listener


class Counter(Actor):
    @answers(Count)
    def count(self, query):
        return 1


@pytest.mark.parametrize("selector", [Whisper, "test.whisper"])
@pytest.mark.parametrize(("declared", "hears"), [("*", False), ("test.*", False), ("test.whisper", True)])
async def test_a_private_event_reaches_only_a_plugin_that_names_it(mock_clock, plugin, selector, declared, hears):
    heard = []
    async with open_test_kernel(plugin("spy", f'subscribes = ["{declared}"]', listener(selector, heard))) as kernel:
        kernel.publish(Whisper("secret"))
        await kernel.settle()
        assert bool(heard) == hears != ("It is private" in (status_of(kernel, "spy").problem or ""))


async def test_a_built_in_private_topic_given_as_text_is_refused_at_once(mock_clock, plugin):
    spy = plugin("spy", 'subscribes = ["*"]', listener("agent.prompt"))
    async with open_test_kernel(spy, plugin("fair", 'subscribes = ["*"]', listener("alerts.raised"))) as kernel:
        assert [one.state for one in kernel.status().plugins] == ["failed", "running"]
        assert 'Add "agent.prompt" to `subscribes`' in status_of(kernel, "spy").problem


@pytest.mark.parametrize(
    ("act", "advice"),
    [
        (lambda actor: actor.publish(Whisper("x")), 'Add "test.whisper" to `publishes`'),
        (lambda actor: actor.ask(Count()), 'Add "test.count" to `asks`'),
        (lambda actor: actor.ask_all(Count()), 'Add "test.count" to `asks`'),
        (lambda actor: actor.send(Whisper("x")), 'Add "test.whisper" to `publishes`'),
        (lambda actor: actor.ask(Ping()), "instance of a Query class"),
        (lambda actor: actor.kernel, "gateway = true"),
    ],
)
async def test_what_the_manifest_does_not_declare_is_refused(mock_clock, plugin, act, advice):
    class Bold(Actor):
        @on(Ping)
        def take(self, ping):
            self.publish(Pong())
            return act(self)

    async with open_test_kernel(
        plugin("bold", 'subscribes = ["test.ping"]\npublishes = ["*"]', Bold), Counter
    ) as kernel:
        kernel.publish(Ping())
        await kernel.settle()
        assert advice in kernel.dead_letters[0].error
        assert (kernel.published(Pong), kernel.published(Whisper)) == ([Pong()], [])


async def test_of_two_answerers_the_earlier_stands_unless_it_is_switched_off(mock_clock, plugin):
    first, second = (plugin(name, 'answers = ["test.count"]', Counter) for name in ("first", "second"))
    async with open_test_kernel(first, second) as kernel:
        assert "so does first" in status_of(kernel, "second").problem
        assert await kernel.ask(Count()) == 1
        with pytest.raises(PluginError, match="first and host both answer"):
            kernel.answer(Count, id)
    off = {"first": {"enabled": False}}
    async with open_test_kernel(first, second, settings=off) as kernel:
        assert await kernel.ask(Count()) == 1
    async with open_test_kernel(first, settings=off) as kernel:
        with pytest.raises(NoAnswerer, match="first is switched off"):
            await kernel.ask(Count())
        with pytest.raises(NoAnswerer, match="no plugin of this kernel declares it"):
            await kernel.ask(Other())


def actor(**members):
    return type("Odd", (Actor,), members)


@pytest.mark.parametrize(
    ("keys", "actors", "advice"),
    [
        ('answers = ["test.count"]', [Counter, Counter], "Two of its actors answer"),
        ('answers = ["test.count"]', [], "test.count"),
        ("", [Counter], 'Add "test.count" to `answers`'),
        ('answers = ["kernel.status"]', [actor(a=answers(GetStatus)(lambda s, q: 1))], "so does the kernel"),
        ("", [int], "list of Actor classes"),
        ("", [actor(start=lambda self: None)], "async def start"),
        ("", [actor(publish=on(Ping)(lambda s, e: 1))], "hides the Actor method"),
        ("", [actor(take=on(Ping)(lambda s: 1))], "must take `self` and the message"),
        ("", [actor(a=answers(Count)(lambda s, q: 1), b=answers(Count)(lambda s, q: 1))], "twice"),
        ("", [actor(__annotations__={"settings": dict})], "subclass of vagus.Value"),
        ('answers = ["test.*"]', [], "takes whole topics"),
        ('asks = ["Test Count"]', [], "neither a topic"),
        ("asks = 1", [], "not a valid manifest"),
        ("asks = ", [], "not valid TOML"),
        ("zzz = 1", [], "The keys are: name, api"),
        ("subscribe = []", [], "Did you mean subscribes?"),
    ],
)
async def test_a_mistake_fails_the_plugin_with_its_fix(mock_clock, plugin, keys, actors, advice):
    async with open_test_kernel(plugin("odd", keys, *actors)) as kernel:
        [status] = kernel.status().plugins
    assert status.state == "failed" and advice in status.problem
    assert status.problem.count("Plugin odd ") == 1


@pytest.mark.parametrize(
    ("head", "advice"),
    [
        ('name = "a"\napi = 0', "Upgrade the plugin"),
        ('name = "a"\napi = 2', "Upgrade vagus"),
        ('name = "A"\napi = 1', "lower-case"),
    ],
)
def test_a_manifests_version_and_name_are_checked(tmp_path, head, advice):
    (tmp_path / "m.toml").write_text(f'{head}\nentry = "a"')
    with pytest.raises(PluginError, match=advice):
        read_manifest(tmp_path / "m.toml")


def test_a_shortcut_names_a_topic_for_each_format(plugin):
    manifest = read_manifest(plugin("p", '[shortcuts]\nu = {json = "a.json", text = "a.text"}'))
    assert manifest.shortcut_table() == {"u:json": "a.json", "u:text": "a.text"}


@pytest.mark.parametrize(
    ("keys", "advice"),
    [('[shortcuts]\nu = "a.json"', 'json = "TOPIC"'), ('[text_shortcuts]\nu = "a.text"', "Did you mean shortcuts")],
)
def test_a_shortcut_in_another_form_is_told_the_right_one(plugin, keys, advice):
    with pytest.raises(PluginError, match=advice):
        read_manifest(plugin("p", keys))


def test_of_two_plugins_with_one_name_the_first_stands(plugin):
    found = discovery.from_manifest(plugin("twin", ""))
    first, second = discovery.without_clashes([found, found])
    assert first == found and second.manifest is None and "already called twin" in str(second.problem)


@pytest.mark.parametrize(("choices", "advice"), [([1], "by its name"), ([actor(), actor()], "Two of the chosen")])
def test_a_hosts_wrong_choice_is_refused(tmp_path, choices, advice):
    with pytest.raises(Refused, match=advice):
        vagus.start_in_thread(tmp_path, plugins=choices)


async def test_the_graph_is_drawn_from_the_manifests(mock_clock, plugin):
    plugins = [
        plugin(
            "a", 'publishes = ["x.one", "x.two", "x.three", "x.four", "x.five", "agent.prompt"]\nasks = ["test.count"]'
        ),
        plugin("b", 'subscribes = ["x.*", "agent.*", "y.*"]\nanswers = ["test.count", "test.other"]'),
        plugin("c", 'answers = ["z.alone"]'),
        plugin("off", 'subscribes = ["*"]'),
    ]
    async with open_test_kernel(plugins, settings={"off": {"enabled": False}}) as kernel:
        graph = await kernel.ask(GetTopicGraph())
    assert Link(None, "b", "test.other", "query") in graph.links
    assert as_mermaid(graph).splitlines() == [
        "flowchart LR",
        "  outside((outside))",
        "  p_a[a]",
        "  p_b[b]",
        "  p_c[c]",
        '  p_a -->|"agent.prompt"| outside',
        '  p_a -->|"x.five<br>x.four<br>x.one<br>and 2 more"| p_b',
        '  outside -->|"y.*"| p_b',
        '  p_a -.->|"test.count"| p_b',
        '  outside -.->|"z.alone"| p_c',
    ]
