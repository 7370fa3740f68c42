"""What the code plugins must not read, keep or repeat."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.project import commit, git, write_files
from vagus import Refused, codec, start_in_thread
from vagus.bus.topics.code import CheckPatterns, DescribeFile, LocateBug, MeasureComplexity, RankHotspots
from vagus.bus.topics.files import FileChange, FilesChanged
from vagus.bus.topics.graph import ExploreGraph, TraceCalls
from vagus.bus.topics.index import ManageIndex, ReadIntent, SearchCode
from vagus.plugins.toolkit.source.files import is_credentials_file, masked_lines, read_source

PLUGINS = ["code_index", "boundary_detector", "hotspot_analyzer", "bug_locator", "pattern_learner"]
#: One word in any letter case and after stemming, so that a search of bytes finds it however it is stored.
MARK = "zq7zq7zq7zq7zq7zq7zq7zq7zq7"
TOKEN = "ghp_" + MARK


def holds_the_mark(folder):
    return [file.name for file in folder.iterdir() if MARK.encode() in file.read_bytes()]


@pytest.mark.parametrize(
    "path",
    [
        *(".env", "api/.env.local", "prod.env", ".ENV", ".envrc", ".npmrc", ".netrc", ".git/config", "tls/site.key"),
        *(".ssh/config", ".aws/sso/cache/a.json", "deploy/id_ed25519", "config/secrets.yml", "client_secret_1.json"),
        *("C:\\Users\\ann\\.aws\\credentials", "service-account.json", "terraform.tfstate.backup"),
    ],
)
def test_a_credentials_file_is_known_by_its_path(path):
    assert is_credentials_file(path)


@pytest.mark.parametrize("path", [".env.example", "src/env.ts", "app/secrets.py", "id_rsa.pub", "docs/credentials.md"])
def test_a_file_that_is_only_about_credentials_is_not_one(path):
    assert not is_credentials_file(path)


def test_a_credentials_file_is_not_read_through_a_link(tmp_path):
    write_files(tmp_path, {".env": MARK})
    (tmp_path / "notes.txt").symlink_to(".env")
    assert read_source(tmp_path / ".env") is read_source(tmp_path / "notes.txt") is None


def test_lines_keep_their_numbers_when_a_private_key_is_masked():
    text = "KEY = (\n'-----BEGIN " + f"PRIVATE KEY-----'\n'{MARK}'\n'{MARK}'\n'-----END PRIVATE KEY-----')\nafter"
    assert masked_lines(text, 4, 6) == ["'[redacted]'", "'-----END PRIVATE KEY-----')", "after"]


def test_no_answer_and_no_stored_file_holds_a_secret(tmp_path):
    root, state = tmp_path / "shop", tmp_path / "state"
    files = {
        "pay.py": f'def charge(card, key="{TOKEN}"): ...\n'
        f'def refund():\n    password = "{MARK}"\n    charge(password)\n',
        "hooks.js": f'export const charges = {{ "{TOKEN}": () => 1, "{TOKEN}x"() {{}} }}\n',
        "README.md": f"To charge, use {TOKEN}\n",
        ".env": f"CHARGE={MARK}\n",
        ".aws/credentials": f"charge {MARK}\n",
    }
    commit(root, files)
    git(root, "commit", "-q", "--amend", "-m", f"Fix charge with {TOKEN}")
    with start_in_thread(root, plugins=PLUGINS, state=state) as kernel:
        found = kernel.ask(SearchCode("charge"))
        assert {hit.file for hit in found.candidates} == {"pay.py", "hooks.js", "README.md"}
        kernel.publish(FilesChanged((FileChange(".env"), FileChange("../shop/.env"))))
        flows = kernel.ask(TraceCalls("charge", trace_data_flow=True))
        assert len(flows.data_flows) == 2
        queries = [ExploreGraph("charge"), LocateBug("fix charge"), DescribeFile("pay.py"), RankHotspots(all=True)]
        for reply in [found, flows, *map(kernel.ask, [*queries, MeasureComplexity("hooks.js")])]:
            assert MARK not in codec.encode(reply).decode()
        assert not kernel.ask(SearchCode(MARK)).candidates
    assert not holds_the_mark(state)


def test_an_index_from_the_release_is_erased(tmp_path):
    root, state = tmp_path / "shop", tmp_path / "state"
    write_files(root, {"cart.py": "def total(): ..."})
    state.mkdir()
    shutil.copy(Path(__file__).parents[2] / "data/formats/1/project/code_index.sqlite", state)
    with closing(sqlite3.connect(state / "code_index.sqlite")) as db, db:
        db.execute("PRAGMA secure_delete = OFF")
        db.executemany("INSERT INTO texts (file, body) VALUES (?, ?)", [(n, f" {MARK} " * 9000) for n in (98, 99)])
        db.execute("DELETE FROM texts WHERE file = 99")
    with start_in_thread(root, plugins=["code_index"], state=state) as kernel:
        assert kernel.ask(SearchCode("total")).candidates[0].file == "cart.py"
        assert not holds_the_mark(state)


WALKS = [SearchCode("key"), ManageIndex("build"), ReadIntent("fix a.py"), RankHotspots(), CheckPatterns()]


def test_a_home_folder_is_refused(home):
    write_files(home, {"a.py": "key = 1", ".ssh/id_rsa": "key"})
    with start_in_thread(home, plugins=PLUGINS) as kernel:
        for query in [*WALKS, MeasureComplexity(".")]:
            with pytest.raises(Refused, match="home folder"):
                kernel.ask(query)
        assert kernel.ask(ManageIndex("status")).files == 0


@pytest.mark.parametrize("make", [write_files, commit])
def test_too_many_files_are_refused(tmp_path, monkeypatch, make):
    make(tmp_path, {f"{name}.py": "key = 1" for name in "abc"})
    with start_in_thread(tmp_path, plugins=PLUGINS) as kernel:
        monkeypatch.setenv("VAGUS_MAX_FILES", "2")
        for query in WALKS:
            with pytest.raises(Refused, match="more than 2 files"):
                kernel.ask(query)
        monkeypatch.setenv("VAGUS_MAX_FILES", "3")
        assert len(kernel.ask(SearchCode("key")).candidates) == 3
