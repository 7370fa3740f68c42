import pytest

from tests.real_agents.model import Say
from tests.real_agents.programs import ALL, Copilot, Gemini, OpenCode
from tests.real_agents.shop import BREAK_CART, BROKEN_TAX, holds, news, open_shop, throw, usage_by_agent
from tests.support.project import PROGRAMS, git


@pytest.mark.parametrize("program", ALL)
def test_a_whole_conversation(program, agent, model, project):
    # Copilot CLI also runs Claude Code's hooks, and must still be told and counted once.
    open_shop(project, agent, *(["--agent", "claude"] if program is Copilot else []))
    old = throw(project, "banner", "src/banner.js")
    prompt = "Please simplify the shop"
    script = model.script(
        prompt,
        agent.write(project.root / "src/tax.js", BROKEN_TAX),
        lambda: throw(project, "tax", "src/tax.js"),
        agent.shell("node crash.js"),
        agent.mcp("list_incidents"),
        Say("Done."),
        agent.shell(BREAK_CART),
        lambda: throw(project, "total", "src/cart.js"),
        Say("Done again."),
        Say("I give up."),
    )
    agent.converse(project.root, prompt, last_words="I give up.")

    assert script.steps == [] and len(script.requests) == 7
    assert "record_lesson` tool" in script.heard(0), "the guidance"
    assert script.heard(0).count(old) == 1, "an open problem comes with the prompt, once"
    assert script.heard(2).count("tax went wrong") == 1 and "src/tax.js:2" in news(script, 2), "after the next tool"
    assert '"incidents"' in news(script, 3).replace("\\", "") and "tax went wrong" in news(script, 3), "the MCP call"
    assert "src/tax.js:2" in news(script, 4) and old not in news(script, 4), "the hold, for the editing tool"
    assert "src/cart.js:2" in news(script, 6) and "tax went wrong" not in news(script, 6), "the hold, for the shell"
    assert len(holds(project)) == 2
    assert {one["agent"] for one in project.ask("briefing.list")} == {agent.name}
    assert "reading 'length'" in str([one["message"] for one in project.incidents() if one["kind"] == "command"])

    [(name, usage)] = usage_by_agent(project).items()
    assert (name, usage["tool_calls"], usage["tool_errors"], usage["turns"]) == (agent.name, 4, 1, 1)
    assert {key: usage[key] for key in model.tokens} == dict(model.tokens)

    assert list(project.state.parent.iterdir()) == [project.state] and not (agent.home / ".local/share/vagus").exists()
    git(project.root, "add", "-A")
    assert str(PROGRAMS) not in git(project.root, "diff", "--cached")
    checks = {one["name"]: one["state"] for one in project.json("doctor")["checks"]}
    assert (checks[f"{agent.name} hooks"], checks[f"{agent.name} MCP"]) == ("ok", "ok")


@pytest.mark.parametrize("program", [Gemini, OpenCode, Copilot])
def test_settings_for_every_project(program, agent, model, project):
    """Claude Code and Codex get theirs in the tests of work trees."""
    project.write({"vagus.toml": ""})
    open_shop(project, agent, "--user")
    script = model.script(
        "Look around", lambda: throw(project, "banner", "src/banner.js"), agent.mcp("list_incidents"), Say("Seen.")
    )
    agent.run(project.root, "Look around")
    assert "src/banner.js:2" in news(script, 1) and '"incidents"' in news(script, 1).replace("\\", "")
