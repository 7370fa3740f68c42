"""Who changed what."""

import time

import pytest

from tests.plugins.tree.tracked import CART, FILES, open_tree
from tests.support.project import commit, git, write_files
from vagus.bus.topics.agent import FileEdited, TurnStarted
from vagus.bus.topics.changes import CallEnded, CallStarted, Hunk, ListChanges, MarkTree, TreeChanged
from vagus.bus.topics.files import FileChange, FilesChanged
from vagus.plugins.tree.change_tracker import disk


@pytest.mark.parametrize("has_git", [True, False])
async def test_a_shell_edit_is_the_callers_with_its_lines_and_diff(tmp_path, mock_clock, has_git):
    (commit if has_git else write_files)(tmp_path, FILES)
    async with open_tree(tmp_path) as tree:
        await tree.shell("a", "sed -i.bak s/len/size/ cart.py && rm cart.py.bak")
        [change] = (await tree.changes("a")).values()
        assert (change.path, change.kind, change.lines, change.cosmetic) == ("cart.py", "changed", (6,), False)
        assert change.diff == "@@ -4,3 +4,3 @@\n \n def count(cart):\n-    return len(cart)\n+    return size(cart)"
        assert [(one.conversation, one.path) for one in tree.kernel.published(FileEdited)] == [("a", "cart.py")]


async def test_files_that_a_command_does_not_name_are_found_by_the_stop_and_ignored_ones_are_not(mock_clock, root):
    write_files(root, {"build/job.sh": "rm -r src; echo 1 > new.txt; echo 1 > build/out.txt"})
    async with open_tree(root) as tree:
        await tree.shell("a", "sh build/job.sh")
        found = await tree.stop("a")
        assert {path: one.kind for path, one in found.items()} == {"src/我的 tax.js": "deleted", "new.txt": "added"}


async def test_the_watchers_late_report_of_a_removed_folder_goes_to_the_call(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.shell("a", "rm -r s*c")
        await tree.tell(FilesChanged((FileChange("src", "deleted"),)))
        assert list(await tree.changes("a")) == ["src/我的 tax.js"]


async def test_a_persons_change_before_after_or_during_a_reading_command_is_nobodys(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.replace("sum", "max")
        await tree.shell("a", "python3 -V # cart.py")
        await tree.replace("max", "min")
        await tree.start("a", "sleep 1; cat cart.py")
        await tree.replace("len", "size")
        await tree.end("a", "sleep 1; cat cart.py")
        assert await tree.stop("a") == {}
        assert (await tree.changes())["cart.py"].conversations == ()


@pytest.mark.parametrize("command", ["python job.py", "sed -i s/a/b/ cart.py"])
async def test_a_change_while_a_call_waited_for_permission_is_not_the_calls(mock_clock, root, command):
    async with open_tree(root) as tree:
        await tree.start("a", command)
        await tree.replace("sum", "max")
        await tree.tell(CallEnded("claude", "a", "", time.time() + 60, command, duration_ms=500))
        assert await tree.changes("a") == {}


async def test_a_long_command_does_not_take_another_conversations_edits(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.start("slow", "python job.py")
        await tree.replace("sum", "max", "editor")
        await tree.shell("quick", "echo 1 | tee src/*.js")
        await tree.tell(FilesChanged(rescan=True))
        await tree.end("slow", "python job.py")
        found = [list(await tree.stop(who)) for who in ("slow", "editor", "quick")]
        assert found == [[], ["cart.py"], ["src/我的 tax.js"]]


@pytest.mark.parametrize("undoer", ["a", "b", None])
async def test_an_undone_change_no_longer_counts(mock_clock, root, undoer):
    async with open_tree(root) as tree:
        await tree.replace("sum", "max", "a")
        if undoer:
            await tree.shell(undoer, "git checkout cart.py")
        else:
            await tree.replace("max", "sum")
        listed = await tree.kernel.ask(ListChanges(conversation="a"))
        assert (listed.changes, listed.undone) == ((), ("cart.py",))
        await tree.replace("len", "size")
        assert await tree.changes("a") == {}
        assert (await tree.changes())["cart.py"].conversations == ()


async def test_in_a_shared_file_each_has_its_own_lines_until_they_are_undone(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.replace("sum", "max", "a")
        await tree.replace("total", "most", "b")
        assert [(await tree.changes(who))["cart.py"].lines for who in ("a", "b", None)] == [(2,), (1,), (1, 2)]
        await tree.replace("max", "sum", "a")
        assert [list(await tree.changes(who)) for who in "ab"] == [[], ["cart.py"]]


async def test_changes_are_listed_between_two_revisions_and_a_mere_touch_is_none(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.replace("sum", "max", "a")
        first = await tree.kernel.ask(MarkTree())
        tree.run("touch cart.py; echo 1 > new.txt")
        assert await tree.kernel.ask(MarkTree()) == first + 1
        assert [list(await tree.changes(**span)) for span in ({"until": first}, {"since": first})] == [
            ["cart.py"],
            ["new.txt"],
        ]
        assert [one.paths for one in tree.kernel.published(TreeChanged)] == [("cart.py",), ("new.txt",)]


@pytest.mark.parametrize(
    ("name", "old", "new", "cosmetic"),
    [
        ("a.py", "x = 1\n", "# why\n\nx  =  1\n", True),
        ("a.py", "x = '1'\n", "x = '# 1'\n", False),
        ("a.py", "x = 1\n", "x = 1  # type: ignore\n", False),
        ("a.py", "import a  # noqa: F401\nimport b\n", "import a\nimport b  # noqa: F401\n", False),
        ("a.py", "import a  # noqa\nb = 1\n", "# why\nimport  a # noqa\n# and why\nb = 1\n", True),
        ("a.py", "# pyright: basic\nx = 1\n", "# pyright: strict\nx = 1\n", False),
        ("a.py", '"""\n>>> 1\n1\n"""\n', '"""\n>>> 1\n2\n"""\n', False),
        ("a.ts", "// @ts-expect-error\na();\nb();\n", "a();\n// @ts-expect-error\nb();\n", False),
        ("a.ts", "a();\n", "/**\n * @vitest-environment jsdom\n */\na();\n", False),
        ("a.tsx", "/* eslint-disable */\na();\n", "a();\n", False),
        ("a.js", "/** @type {A} */\nlet a;\n", "/** @type {B} */\nlet a;\n", False),
        ("a.js", "/** Adds. */\nlet a;\n", "/** Sums. */\nlet a;\n", True),
        ("a.css", "a {}\n", "/* biome-ignore lint: why */\na {}\n", False),
        ("a.go", "package a\n", "//go:build linux\npackage a\n", False),
        ("a_test.go", "func Example() {\n// Output:\n// 1\n}\n", "func Example() {\n// Output:\n// 2\n}\n", False),
        ("a.rs", "/// ```\n/// a(1);\n/// ```\nfn a() {}\n", "/// ```\n/// a(2);\n/// ```\nfn a() {}\n", False),
        ("a.html", "<p>a</p>\n", "<!-- why -->\n  <p>a</p>\n", True),
        ("a.yaml", "a:\nb:\n", "a:\n  b:\n", False),
    ],
)
async def test_comments_and_spacing_are_told_from_code(mock_clock, root, name, old, new, cosmetic):
    write_files(root, {name: old})
    async with open_tree(root) as tree:
        await tree.replace(old, new, "a", name)
        assert (await tree.changes("a"))[name].cosmetic == cosmetic


async def test_authors_outlast_a_restart_and_no_secret_is_stored(mock_clock, root, tmp_path):
    token = "ghp_" + "a1B2" * 9
    key = "-----BEGIN PRIVATE KEY-----\nMIIEowIBAAKCAQEAxyz1\nMIIEowIBAAKCAQEAxyz2\n-----END PRIVATE KEY-----"
    write_files(root, {".env": "A=hunter2", "keys.py": f'KEY = """{key}"""\nx = 1\n'})
    async with open_tree(root, tmp_path / "state") as tree:
        await tree.replace("x = 1", f"x = '{token}'", "a", "keys.py")
        await tree.replace("hunter2", "hunter33", "a", ".env")
    write_files(root, {"cart.py": ""})
    async with open_tree(root, tmp_path / "state") as tree:
        own = await tree.changes("a")
        assert (own["keys.py"].lines, own[".env"].diff) == ((5,), "")
        assert "+x = '[redacted]'" in own["keys.py"].diff and "MIIE" not in own["keys.py"].diff
        assert set(await tree.changes()) == {"cart.py", "keys.py", ".env"}


async def test_an_edit_made_before_the_first_look_is_compared_with_git(mock_clock, root):
    write_files(root, {"cart.py": CART.replace("sum", "max")})
    async with open_tree(root) as tree:
        await tree.tell(FileEdited("claude", "a", "cart.py", time.time()))
        await tree.tell(FileEdited("claude", "a", "../outside.py", time.time()))
        assert {path: one.lines for path, one in (await tree.changes("a")).items()} == {"cart.py": (2,)}


async def overlap(tree, first, second):
    """cart.py changes while both run. The first ends sooner, and the result is the file's author and the evidence."""
    await tree.start("b", second)
    await tree.start("a", first)
    await tree.replace("sum", "max")
    await tree.end("a", first)
    early = list(await tree.stop("a"))
    await tree.end("b", second)
    change = (await tree.changes())["cart.py"]
    assert early == (["cart.py"] if change.conversation == "a" else [])
    return change.conversation, change.attribution


@pytest.mark.parametrize(
    ("first", "second", "author"),
    [
        ("npm run lint", "python job.py", ("b", "timing")),
        ("python job.py", "npm test", ("a", "timing")),
        ("npm run lint", "npm test", (None, None)),
        ("python job.py", "node job.js", (None, "overlap")),
        ("python job.py", "python rename.py", ("b", "timing")),
        ("python job.py", "sed -i s/sum/max/ cart.py", ("b", "named")),
        ("sed -i s/sum/max/ cart.py", "python rename.py", ("a", "named")),
    ],
)
async def test_of_overlapping_commands_only_the_one_with_better_evidence_is_the_author(
    mock_clock, root, first, second, author
):
    write_files(root, {"rename.py": "rename_in('cart.py')"})
    async with open_tree(root) as tree:
        assert await overlap(tree, first, second) == author


async def test_a_call_that_never_ended_is_no_rival_after_its_turn(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.start("refused", "python job.py")
        await tree.tell(TurnStarted("claude", "refused", time.time()))
        await tree.start("a", "sed -i s/sum/max/ cart.py")  # refused too
        await tree.start("a", "node job.js")
        await tree.replace("sum", "max")
        await tree.end("a", "node job.js")
        assert (await tree.changes("a"))["cart.py"].attribution == "timing"
        assert [one.by_timing for one in tree.kernel.published(FileEdited)] == [True]


async def test_a_command_is_read_from_the_folder_in_which_it_began(mock_clock, root):
    command = "cd src && echo 1 > new.js"
    async with open_tree(root) as tree:
        await tree.tell(CallStarted("claude", "a", "", time.time(), command, str(root)))
        tree.run(command)
        await tree.end("a", command, cwd=str(root / "src"))
        assert (await tree.changes("a"))["src/new.js"].attribution == "named"


async def test_hunks_say_where_lines_were_added_replaced_and_removed(mock_clock, root):
    write_files(root, {"list.txt": "a\nb\nc\nd\ne\nf\n"})
    async with open_tree(root) as tree:
        await tree.replace("a\nb\nc\nd\ne\n", "new\na\nB\nB2\nc\nd\n", "a", "list.txt")
        change = (await tree.changes("a"))["list.txt"]
        assert change.hunks == (Hunk(1, 0, 1, 1), Hunk(2, 1, 3, 2), Hunk(5, 1, 7, 0))
        assert change.lines == (1, 3, 4, 7)


async def test_in_a_shared_file_each_has_its_own_hunks_numbered_as_the_file_is_now(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.replace("len", "size", "a")
        await tree.replace("def total", "import os\nimport re\ndef total", "b")
        of_a, of_b = Hunk(6, 1, 8, 1), Hunk(1, 0, 1, 2)
        found = [(await tree.changes(who))["cart.py"].hunks for who in ("a", "b", None)]
        assert found == [(of_a,), (of_b,), (of_b, of_a)]


@pytest.mark.parametrize("editor", ["a", "b", None])
async def test_an_added_file_has_all_its_lines_whoever_edits_it_next(mock_clock, root, editor):
    async with open_tree(root) as tree:
        await tree.write({"new.py": "x = 1\n\ny = 2\n"}, "a")
        await tree.replace("y = 2", "y = 3", editor, "new.py")
        change = (await tree.changes("a"))["new.py"]
        assert (change.kind, change.lines, change.hunks) == ("added", (1, 2, 3), (Hunk(1, 0, 1, 3),))


@pytest.mark.parametrize("detail", [True, False])
async def test_a_persons_save_after_many_edits_takes_few_texts_to_compare(mock_clock, root, monkeypatch, detail):
    read, lines_of = [], disk.lines_of
    monkeypatch.setattr(
        disk, "lines_of", lambda root, digests, kept: read.extend(digests) or lines_of(root, digests, kept)
    )
    async with open_tree(root) as tree:
        for number in range(500):
            await tree.write({"cart.py": CART.replace("sum(cart)", f"sum(cart) + {number}")}, "a")
        await tree.replace("len", "size")
        [change] = (await tree.listed(conversation="a", detail=detail)).changes
        assert change.lines == ((2,) if detail else ())
        assert len(read) <= 3


async def test_turns_in_a_shared_file_are_compared_only_once(mock_clock, root, monkeypatch):
    async with open_tree(root) as tree:
        for _ in range(20):
            await tree.replace("sum(", "sum(1 + ", "a")
            await tree.replace("len(", "len(1 + ")
        await tree.changes("a")
        read, lines_of = [], disk.lines_of
        monkeypatch.setattr(
            disk, "lines_of", lambda root, digests, kept: read.extend(digests) or lines_of(root, digests, kept)
        )
        await tree.replace("len(", "len(2 + ")
        assert (await tree.changes("a"))["cart.py"].lines == (2,)
        assert len(read) <= 2


async def test_a_file_that_is_seen_empty_in_the_middle_of_a_save_has_one_author_and_only_its_changed_line(
    mock_clock, root
):
    async with open_tree(root) as tree:
        text = (root / "cart.py").read_text()
        await tree.write({"cart.py": ""})
        await tree.write({"cart.py": text.replace("len", "size")}, who="a")
        assert (await tree.changes("a"))["cart.py"].lines == (6,) and not (await tree.changes())["cart.py"].mixed


@pytest.mark.parametrize("bring", ["git checkout other", "git stash && git merge other && git stash pop"])
async def test_other_peoples_commits_are_not_the_work_of_the_agent_that_fetched_them(mock_clock, root, bring):
    git(root, "config", "user.name", "Tess Ter")
    git(root, "config", "user.email", "tess@example.com")
    git(root, "checkout", "-qb", "other")
    commit(root, {"src/我的 tax.js": "export const rate = 2;\n", "theirs.py": ""})
    git(root, "checkout", "-q", "main")
    async with open_tree(root) as tree:
        await tree.replace("sum", "max", "a")
        for command in bring.split(" && "):
            await tree.shell("a", command)
            await tree.kernel.ask(MarkTree())
        assert {path: one.lines for path, one in (await tree.stop("a")).items()} == {"cart.py": (2,)}
        assert len(await tree.changes()) == 3
