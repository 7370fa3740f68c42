"""Files as they were at a revision, byte for byte."""

import os
import sqlite3
import zlib

import pytest

from tests.plugins.tree.tracked import CART, open_tree
from tests.support.project import commit, git, write_files
from vagus import Refused
from vagus.bus.topics.changes import EarlierFiles, MarkTree, ReadEarlierFiles
from vagus.plugins.tree.change_tracker import disk, retention
from vagus.plugins.tree.change_tracker import tree as tree_module

ONE, OTHER = 'password = "hunter2-Xq81zzkP"\n', 'password = "swordfish-93KdlqW"\n'


async def earlier(tree, revision):
    await tree.kernel.ask(MarkTree())
    return await tree.kernel.ask(ReadEarlierFiles(revision))


async def test_a_change_says_the_revision_of_its_first_version(mock_clock, root):
    async with open_tree(root) as tree:
        await tree.replace("sum", "max")
        await tree.replace("max", "min", "a")
        await tree.replace("len", "size", "a")
        change = (await tree.changes("a"))["cart.py"]
        assert (change.first_revision, change.revision) == (2, 3)


async def test_changed_deleted_and_added_files_are_told_and_one_that_was_put_back_is_not(mock_clock, root):
    write_files(root, {"draft.py": "x = 1\n", "back.py": "y = 1\n"})
    async with open_tree(root) as tree:
        await tree.write({"cart.py": "", "draft.py": "x = 2\n", "new.py": "z = 1\n", "back.py": "y = 2\n"})
        await tree.write({"back.py": "y = 1\n"})
        tree.run("rm src/*")
        contents = {"cart.py": CART.encode(), "draft.py": b"x = 1\n", "src/我的 tax.js": b"export const rate = 1;\n"}
        assert await earlier(tree, 0) == EarlierFiles(contents, ("new.py",), ())


async def test_uncommitted_texts_come_back_with_their_line_ends_encoding_and_secrets(mock_clock, tmp_path):
    root = tmp_path / "shop"
    commit(root, {"removed.py": ONE})
    edits = {
        "crlf.py": (b"a = 1\r\nb = 2\r\n", b"c = 3\n"),
        "mixed.py": (b"a = 1\r\nb = 2\nc = 3\r\nd", b"a = 1\r\nb = 2\nc = 4\r\nd"),
        "bom.py": (b"\xef\xbb\xbfa = 1\n", b"a = 2\n"),
        "wide.txt": ("一 = 1\r\n".encode("utf-16"), "一 = 2\r\n".encode("utf-16")),
        "latin.py": ("# café crème\na = 1\n".encode("cp1252"), "# café crème\na = 2\n".encode("cp1252")),
        "kept.py": (f"{ONE}a = 1\n{OTHER}".encode(), f"b = 0\n{ONE}a = 2\n{OTHER}".encode()),
        "removed.py": (f"{ONE}a = 1\n".encode(), b"a = 2\n"),
        "edited.py": (b'login(password="tiger-55Lmnop", tries=1)\n', b'login(password="tiger-55Lmnop", tries=2)\n'),
        "moved.py": (b'api_key = "zebra-77Qrstuv"\n', b""),
    }
    before = {name: old for name, (old, _) in edits.items()}
    write_files(root, before)
    async with open_tree(root, tmp_path / "state") as tree:
        await tree.write({name: new for name, (_, new) in edits.items()} | {"new.py": before["moved.py"]})
        assert await earlier(tree, 0) == EarlierFiles(before, ("new.py",), ())
    database = min((tmp_path / "state").rglob("change_tracker*.*"))
    db = sqlite3.connect(database)
    stored = b"".join(zlib.decompress(text) for (text,) in db.execute("SELECT compressed FROM texts"))
    db.close()
    assert b"password" in stored
    assert not [secret for secret in (b"hunter2", b"swordfish", b"tiger", b"zebra") if secret in stored]


async def test_a_secret_that_is_gone_and_an_uncommitted_picture_are_not_known(mock_clock, root):
    write_files(root, {"settings.py": ONE, "logo.png": b"\0one"})
    async with open_tree(root) as tree:
        await tree.write({"settings.py": OTHER, "logo.png": b"\0other"})
        found = await earlier(tree, 0)
        assert (found.contents, sorted(found.unknown)) == ({}, ["logo.png", "settings.py"])


async def test_files_that_the_tracker_does_not_read_come_from_git(mock_clock, root):
    before = {"big.json": b"1" * (disk.MAX_TEXT_BYTES + 1), ".npmrc": b"a=1\n", "logo.png": b"\0one"}
    commit(root, before)
    async with open_tree(root) as tree:
        await tree.write(dict.fromkeys(before, "other"))
        assert (await earlier(tree, 0)).contents == before


async def test_a_text_whose_line_ends_git_converts_needs_no_stored_copy(mock_clock, root, monkeypatch):
    monkeypatch.setattr(disk, "_texts", lambda contents: ())
    git(root, "config", "core.autocrlf", "true")
    os.remove(root / "cart.py")
    git(root, "checkout", "cart.py")
    async with open_tree(root) as tree:
        await tree.write({"cart.py": ""})
        assert (await earlier(tree, 0)).contents == {"cart.py": CART.replace("\n", "\r\n").encode()}


async def test_a_history_that_was_dropped_or_lost_is_refused(mock_clock, root, monkeypatch):
    monkeypatch.setattr(retention, "KEPT_VERSIONS", 1)
    monkeypatch.setattr(tree_module, "PRUNE_EVERY", 1)
    async with open_tree(root) as tree:
        await tree.replace("sum", "max")
        await tree.replace("max", "min")
        assert (await earlier(tree, 1)).contents == {"cart.py": CART.replace("sum", "max").encode()}
        with pytest.raises(Refused, match="no longer kept"):
            await earlier(tree, 0)
        with pytest.raises(Refused, match="was lost"):
            await earlier(tree, 3)
