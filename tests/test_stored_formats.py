"""Each folder of tests/data/formats/ holds what one version stored. All must open whole, for good."""

import base64
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.lessons import comment
from vagus import Actor, open_kernel
from vagus.plugins.check.browser_probe import store as site_store
from vagus.plugins.check.browser_probe.comparing.snapshots import mark_of
from vagus.plugins.lessons.experience_collector import store as lesson_store

FORMATS = sorted((Path(__file__).parent / "data/formats").iterdir(), key=lambda folder: int(folder.name))


def versions(*folders):
    def version_of(file):
        with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as db:
            return db.execute("PRAGMA user_version").fetchone()[0]

    return {file.name: version_of(file) for folder in folders for file in folder.glob("*.sqlite")}


def assert_changes_and_the_checks_records(project):
    [change] = project.ask("changes.list", conversation="a", detail=True)["changes"]
    assert (change["path"], change["agent"]) == ("src/tax.ts", "claude") and "+export const rate" in change["diff"]
    assert project.ask("check.verdict")["verdict"] == "unchecked"
    assert project.ask("check.describe", search=False)["writes"]


def assert_observations_and_stops(project):
    [check] = [plugin for plugin in project.json("status")["plugins"] if plugin["name"] == "app_check"]
    assert check["figures"] == {"subjects": 1}
    assert {stop["outcome"] for stop in project.ask("briefing.stops")} == {"nothing changed"}


def assert_an_incidents_pictures(project):
    pictures = project.ask("incidents.pictures", id=min(one["id"] for one in project.incidents()))
    assert [base64.b64decode(one) for one in pictures.values()] == [b"before", b"after"]


def assert_turns_and_what_undoes_an_acceptance(project, stored):
    [turn] = project.ask("briefing.turns")["turns"]
    assert [stop["outcome"] for stop in project.ask("briefing.turn", id=turn["id"])["stops"]] == ["nothing changed"]
    file = stored / "project/experience_collector.sqlite"
    with closing(sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)) as db:
        [undo] = lesson_store.undos(db).values()
    assert [one.after for one in undo.rewrites] == [(project.root / one.path).read_bytes() for one in undo.rewrites]


@pytest.mark.parametrize("stored", FORMATS, ids=lambda folder: folder.name)
def test_stored_data_opens_whole(stored, project, home):
    for part, folder in (("root", project.root), ("project", project.state), ("user", home / "vagus")):
        shutil.copytree(stored / part, folder, dirs_exist_ok=True)
    project.serve()
    version = int(stored.name)
    if version >= 2:
        assert_changes_and_the_checks_records(project)
    if version >= 4:
        assert_observations_and_stops(project)
    if version >= 7:
        assert_an_incidents_pictures(project)
    if version >= 9:
        assert_turns_and_what_undoes_an_acceptance(project, stored)

    assert [one["error"]["message"] for one in project.http.get("/errors").json()] == ["no price"]
    assert project.http.get("/behaviors/summary").json()["deadClickCount"] == 2
    assert {one["kind"]: one["count"] for one in project.incidents()} == {"runtime": 1, "dead_click": 2}
    assert "src/cart.ts:2" in project.ask("briefing.list")[0]["text"]
    assert not project.ask("briefing.brief", agent="claude", conversation="c", moment="after_tool")["text"]

    totals = project.json("usage")["totals"]
    assert (totals["input_tokens"], totals["tool_calls"], totals["tool_errors"]) == (20, 2, 1)
    assert project.ask("telemetry.status")["queued"] == 1

    assert project.json("hotspots")["hotspots"][0]["complexity"] == 2
    assert project.json("search", "total")["candidates"][0]["file"] == "src/cart.ts"

    [lesson] = project.json("lessons", "recall", "--file", "src/cart.ts")["lessons"]
    assert lesson["decision"] == "An empty cart is a valid state"
    assert len(project.json("lessons", "list")["candidates"]) == 1
    rejected = comment(decision="Shard the orders table by tenant", trigger="Slow orders")
    assert project.ask("lessons.collect", text=rejected)["duplicates"] == 1

    project.run("stop")
    assert [len(project.read_json(file)["alerts"]) for file in project.root.glob(".agent-aware/alert/*")] == [1, 1]
    assert not list((home / "vagus").rglob("*.corrupt*"))


def test_the_present_format_has_its_fixture(daemon, home):
    daemon.run("stop")
    assert versions(daemon.state, home / "vagus") == versions(FORMATS[-1] / "project", FORMATS[-1] / "user")


@pytest.mark.parametrize("stored", FORMATS[3:], ids=lambda folder: folder.name)
async def test_a_site_map_opens_whole_and_keeps_its_journeys_when_it_is_saved_again(stored, tmp_path):
    class Reader(Actor):
        async def start(self):
            kept = await self.open_store(site_store.MIGRATIONS, name=site_store.NAME)
            for _ in range(2):
                site = await (rows := site_store.StoredSite(kept, "")).load()
                await rows.save(site)
                found.append([(journey.place, journey.last.place) for journey in site.journeys.values()])

    found = []
    shutil.copy(stored / "project/app_check.sqlite", tmp_path)
    async with open_kernel(tmp_path, plugins=(Reader,), state=tmp_path):
        assert found == [[("/", "/")]] * 2


@pytest.mark.parametrize("stored", FORMATS[6:], ids=lambda folder: folder.name)
async def test_a_pages_snapshot_opens_whole(stored, tmp_path):
    class Reader(Actor):
        async def start(self):
            rows = site_store.StoredSite(await self.open_store(site_store.MIGRATIONS, name=site_store.NAME), "")
            found.extend([await rows.baselines.load(id_) for id_ in (await rows.load()).journeys])

    found = []
    shutil.copy(stored / "project/app_check.sqlite", tmp_path)
    async with open_kernel(tmp_path, plugins=(Reader,), state=tmp_path):
        [base] = [baseline.base for baseline in found]
    button = base.snapshot.layouts[0].elements[1]
    assert (button.label, button.width, button.sticks_out, button.mark) == ('button "Pay"', 400, True, mark_of("Pay"))
    assert (base.pictures[390].jpeg, base.snapshot.requests) == (b"before", {"GET /cart": {"total"}})
