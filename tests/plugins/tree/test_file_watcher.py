import shutil
from contextlib import contextmanager

import pytest

from tests.support.project import commit, eventually, git, write_files
from vagus import start_in_thread
from vagus.bus.topics.files import FilesChanged
from vagus.plugins.tree.file_watcher import polling, watching


@contextmanager
def watched(root):
    with start_in_thread(root, plugins=["file_watcher"]) as kernel:
        paths = set()
        kernel.subscribe(FilesChanged, lambda event: paths.update(change.path for change in event.changes))

        def notices(name):
            """Save the file until the watcher says so."""
            eventually(lambda: write_files(root, {name: "new"}) or name in paths)

        notices("first.py")
        yield kernel, paths, notices


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(watching, "GATHER_MS", 60)
    monkeypatch.setattr(watching, "LOOK_UP_MS", 60)
    commit(tmp_path / "app", {"src/a.py": ""})
    return tmp_path / "app"


@pytest.mark.parametrize("how", ["deleted", "moved away"])
def test_a_root_that_is_cloned_again_is_watched_again(root, tmp_path, how):
    git(tmp_path, "clone", "-q", "app", "origin")
    with watched(root) as (kernel, _, notices):
        shutil.rmtree(root) if how == "deleted" else root.rename(tmp_path / "old")
        assert "renamed or deleted" in eventually(lambda: kernel.status().warnings)[0]
        git(tmp_path, "clone", "-q", "origin", "app")
        notices("src/b.py")
        assert kernel.status().warnings == ()


def test_a_root_that_is_replaced_in_an_instant_is_watched_again(root):
    with watched(root) as (_, _, notices):
        shutil.rmtree(root)
        root.mkdir()
        notices("b.py")


def test_without_watches_it_polls_and_says_so_until_there_are_some_again(root, monkeypatch):
    real, exhausted = watching.RustNotify, [True]

    def notify(paths, debug, poll, delay, recursive, ignore_errors):
        if exhausted and not ignore_errors:
            raise OSError("OS file watch limit reached")
        return real([] if exhausted else paths, debug, poll, delay, recursive, ignore_errors)

    monkeypatch.setattr(watching, "RustNotify", notify)
    monkeypatch.setattr(polling, "POLL_SECONDS", 0.03)
    with watched(root) as (kernel, paths, notices):
        assert "max_user_watches" in kernel.status().warnings[0]
        notices("new/folder/b.py")
        (root / "src/a.py").unlink()
        eventually(lambda: "src/a.py" in paths)
        exhausted.clear()
        monkeypatch.setattr(watching, "RETRY_SECONDS", 0)
        eventually(lambda: not kernel.status().warnings)
        notices("src/c.py")


def test_a_work_tree_inside_the_root_is_not_watched(root):
    with watched(root) as (_, paths, notices):
        git(root, "worktree", "add", "-q", ".claude/worktrees/task")
        write_files(root, {".claude/worktrees/task/src/b.py": ""})
        notices("last.py")
    assert not [path for path in paths if "worktrees" in path]


def test_a_home_folder_is_not_watched_and_the_status_says_so(home):
    with start_in_thread(home, plugins=["file_watcher"]) as kernel:
        assert "no file is watched" in kernel.status().warnings[0]
