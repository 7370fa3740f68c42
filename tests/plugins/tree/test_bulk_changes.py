"""What is left of an agent's edits after a large merge, and what an answer admits that it lacks."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from shutil import copy

import pytest

from tests.plugins.tree.tracked import CART, open_tree
from tests.support.project import commit, git, write_files
from vagus import Refused
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.briefing import BeforeStop
from vagus.bus.topics.changes import MarkTree
from vagus.plugins.tree.change_tracker import retention
from vagus.plugins.tree.change_tracker import tree as tree_module

DROPPED = "the oldest of these changes are no longer kept"


def many(count, folder="lib"):
    return {f"{folder}/{number}.txt": f"{number}\n" for number in range(count)}


def branch_with(root, files):
    git(root, "checkout", "-qb", "other")
    commit(root, files)
    git(root, "checkout", "-q", "main")


async def merge(tree, who):
    if who:
        await tree.shell(who, "git cherry-pick --no-commit other")  # what `git merge` brings has no author
    else:
        tree.run("git merge other")
    await tree.kernel.ask(MarkTree())


@pytest.fixture
def short_history(monkeypatch):
    monkeypatch.setattr(retention, "KEPT_VERSIONS", 20)
    monkeypatch.setattr(retention, "KEPT_PER_CLAIM", 5)
    monkeypatch.setattr(tree_module, "PRUNE_EVERY", 1)


async def test_edits_before_and_after_a_merge_of_5000_files_keep_their_lines(mock_clock, root):
    branch_with(root, many(5000))
    async with open_tree(root) as tree:
        await tree.replace("sum", "max", "a")
        await merge(tree, "a")
        await tree.replace("1", "2", "b", "src/我的 tax.js")
        found = await tree.changes()
        assert (len(found), found["cart.py"].lines, found["src/我的 tax.js"].lines) == (5002, (2,), (1,))
        assert (await tree.changes("a"))["cart.py"].lines == (2,)
        assert [(await tree.listed(conversation="a", detail=detail)).gap for detail in (False, True)] == [
            "",
            "5,001 files changed, and only 21 were compared line by line",
        ]
        assert len(tree.kernel.published(FileEdited)) < 1000


@pytest.mark.parametrize("merger", ["a", "b", None])
async def test_an_edit_outlasts_a_merge_that_fills_the_history(mock_clock, root, tmp_path, short_history, merger):
    branch_with(root, many(150))
    async with open_tree(root, tmp_path / "state") as tree:
        await tree.replace("sum", "max", "a")
        await tree.replace("len", "size")
        await tree.replace("count", "number")
        await merge(tree, merger)
    async with open_tree(root, tmp_path / "state") as tree:
        assert (await tree.changes("a"))["cart.py"].lines == (2,)
        assert (await tree.listed(conversation="a")).gap == (DROPPED if merger == "a" else "")


async def test_a_scripts_edit_gets_its_detail_before_another_conversations_merge(mock_clock, root):
    branch_with(root, many(150))
    write_files(root, {"build/job.sh": "echo 1 > $0.out; mv $0.out new.txt"})
    async with open_tree(root) as tree:
        await tree.shell("a", "sh build/job.sh")
        await merge(tree, "b")
        change = (await tree.changes())["new.txt"]
        assert (change.conversation, change.lines) == ("a", (1,))


async def test_only_a_query_that_reaches_dropped_versions_has_a_gap(mock_clock, root, short_history):
    async with open_tree(root) as tree:
        await tree.write(many(30))
        await tree.shell("a", "true")
        revision, later = await tree.kernel.ask(MarkTree()), time.time() - 0.02
        await tree.replace("sum", "max", "a")
        dropped = min(many(30).keys() - (await tree.changes()).keys())
        for reaching in ({}, {"since": 5}, {"after": 1}, {"paths": (dropped,)}):
            assert (await tree.listed(**reaching)).gap == DROPPED
        for whole in ({"since": revision}, {"after": later}, {"conversation": "a"}, {"paths": ("cart.py",)}):
            assert (await tree.listed(detail=True, **whole)).gap == ""


async def test_versions_dropped_while_a_command_ran_are_a_gap_for_its_conversation(mock_clock, root, short_history):
    async with open_tree(root) as tree:
        await tree.start("a", "python job.py")
        await tree.write(many(30))
        await tree.end("a", "python job.py")
        assert (await tree.listed(conversation="a")).gap == DROPPED


async def test_what_an_earlier_release_dropped_is_a_gap(mock_clock, root, tmp_path):
    stored = Path(__file__).parents[2] / "data/formats/2/project/change_tracker.sqlite"
    (tmp_path / "state").mkdir()
    with closing(sqlite3.connect(copy(stored, tmp_path / "state"))) as db, db:
        db.execute("DELETE FROM versions")
        db.execute("INSERT INTO versions VALUES (7, '', ?)", (b'[7,"old.txt",100.0,"","?"]',))
    async with open_tree(root, tmp_path / "state") as tree:
        assert [(await tree.listed(since=since)).gap for since in (5, 6)] == [DROPPED, ""]
        assert (await tree.changes())["cart.py"].kind == "added"


async def test_a_revision_that_is_yet_to_come_is_a_gap(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.replace("sum", "max", "a")
        assert [(await tree.listed(since=since)).gap for since in (0, 1, 2)] == [
            "",
            "",
            "the history of changes was lost",
        ]


async def test_a_text_that_git_cannot_give_is_a_gap_until_it_can(mock_clock, root):
    commit(root, many(20))
    async with open_tree(root) as tree:
        await tree.replace("sum", "max", "a")
        (root / ".git").rename(root.parent / "away")
        assert (await tree.listed(detail=True)).gap == "it is not known which lines changed in cart.py"
        (root.parent / "away").rename(root / ".git")
        listed = await tree.listed(detail=True)
        assert (listed.gap, listed.changes[0].lines) == ("", (2,))


async def test_a_file_that_has_no_lines_is_no_gap(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.write({"logo.png": b"\x89PNG\0", ".env": "A=1"}, "a")
        listed = await tree.listed(detail=True)
        assert (len(listed.changes), listed.gap) == (2, "")


async def test_a_tree_of_too_many_files_is_refused_and_an_editors_stop_is_unchecked(mock_clock, root, monkeypatch):
    monkeypatch.setenv("VAGUS_MAX_FILES", "2")
    reason = f"changes are not tracked: {root} holds more than 2 files, so its code is not read"
    async with open_tree(root) as tree:
        await tree.write({"cart.py": CART.replace("sum", "max")}, "a")
        await tree.shell("b", "python3 -c pass; touch x$$")
        with pytest.raises(Refused, match="holds more than 2 files"):
            await tree.kernel.ask(MarkTree())
        assert (await tree.listed(conversation="a")).gap == reason
        answers = [await tree.kernel.ask_all(BeforeStop("claude", who)) for who in ("a", "b", "reader")]
        assert [list(map(str, one.unchecked)) for [one] in answers] == [[reason], [reason], []]

        monkeypatch.delenv("VAGUS_MAX_FILES")
        await tree.kernel.ask(MarkTree())
        listed = await tree.listed(conversation="a", detail=True)
        assert ([one.lines for one in listed.changes], listed.gap) == ([(2,)], "")
