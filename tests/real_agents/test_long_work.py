"""Subagents, compaction and work trees, in Claude Code and Codex."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.real_agents.model import Say
from tests.real_agents.programs import Claude, Codex
from tests.real_agents.shop import BREAK_CART, holds, news, open_shop, throw, usage_by_agent
from tests.support.project import Project, git


@pytest.mark.parametrize("program", [Claude, Codex])
def test_a_subagent_and_a_compaction_swallow_nothing(program, agent, model, project):
    open_shop(project, agent)
    delegating = agent.delegate("Tidy the cart")
    parent = model.script("Please simplify the shop", *delegating, Say("Done."), Say("I give up."))
    child = model.script(
        "Tidy the cart",
        agent.shell(BREAK_CART),
        lambda: throw(project, "total", "src/cart.js"),
        agent.shell("true"),
        Say("Tidied."),
    )
    agent.run(project.root, "Please simplify the shop")
    assert "src/cart.js:2" in news(child, 2), "the subagent is told"
    assert "src/cart.js:2" in parent.heard(len(delegating)), "and so is its parent"
    assert "src/cart.js:2" in news(parent, len(delegating) + 1) and len(holds(project)) == 1, "who is held for it"

    parent.steps = agent.steps_to_compact()
    agent.compact_and_go_on(project.root, "Please simplify the shop some more")
    assert "Done." not in parent.heard(), "it was compacted"
    assert parent.heard().count("total went wrong") == 1, "an open problem is told again"
    assert len(holds(project)) == 1

    usage = usage_by_agent(project)[agent.name]
    assert {key: usage[key] for key in model.tokens} == {
        key: count + model.side_tokens[key] for key, count in model.tokens.items()
    }


@pytest.mark.parametrize(("program", "scope"), [(Claude, "project"), (Claude, "user"), (Codex, "user")])
def test_two_work_trees_at_once(program, scope, agent, model, project, tmp_path, monkeypatch):
    monkeypatch.delenv("VAGUS_PORT")  # every page posts to the one port in vagus.toml
    project.write({"vagus.toml": "port = 4100\n"} if scope == "user" else {})
    open_shop(project, agent, *(["--user"] if scope == "user" else []))
    if program is Claude:
        tree, start_in, flags = project.root / ".claude/worktrees/second", project.root, ["--worktree", "second"]
    else:
        tree, start_in, flags = tmp_path / "second", tmp_path / "second", []
        git(project.root, "worktree", "add", "-q", str(tree))
    both_at_work, is_broken = threading.Barrier(2, timeout=120), threading.Event()

    def break_the_page():
        throw(Project(tree).connect(), "total", "src/cart.js", through=project)
        is_broken.set()

    careless = model.script(
        "Simplify the cart",
        both_at_work.wait,
        agent.shell(BREAK_CART),
        break_the_page,
        agent.mcp("list_incidents"),
        Say("Done."),
        Say("I give up."),
    )
    careful = model.script(
        "Comment the cart",
        both_at_work.wait,
        agent.shell("echo 'export const free = 0;' >> src/cart.js"),
        lambda: is_broken.wait(120),
        agent.mcp("list_incidents"),
        Say("Done."),
    )
    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(agent.run, start_in, "Simplify the cart", *flags),
            pool.submit(agent.run, project.root, "Comment the cart"),
        ]
        for run in runs:
            run.result()

    assert "].price" in (tree / "src/cart.js").read_text() and "]?.price" in (project.root / "src/cart.js").read_text()
    assert '"message":"TypeError: total went wrong"' in news(careless, 2).replace("\\", ""), "MCP answers for its tree"
    assert "src/cart.js:2" in news(careless, 3) and len(careless.requests) == 4, "held once"
    assert '"incidents":[]' in news(careful, 2).replace("\\", "")
    assert "went wrong" not in careful.heard() and len(careful.requests) == 3, "the other is neither told nor held"
