"""What the verdict rests on, through a real browser and real servers. tests/plugins/check/app_check has each rule."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.real_apps.changes import one
from tests.real_apps.rig import Change, Rig, reasons, set_up
from tests.support.apps import APPS
from tests.support.chromium import open_chromium
from tests.support.dashboard import expect, sign_in
from tests.support.library import free_port, serving
from tests.support.project import PROGRAMS, commit

ADA = {"name": "ada", "town": {"name": "Leeds"}}
SCRIPT_TAG = '<script type="module" src="/board.js"></script>'
MORE = """\
import { labels } from "/lab-tests/labels.js";

if (location.hash === "#print") {
  document.title = labels.print.title;
}
document.body.onkeyup = () => {
  document.title = labels.keys;
};
document.querySelector("h1").title = labels.board.title;
"""
LABELS = "export const labels = {\n  board: { title: 'Notices' },\n  print: { title: 'Printing' },\n};\n"


@pytest.fixture
def board(project, open_board):
    page = (project.root / "index.html").read_text()
    more = f'{SCRIPT_TAG}<script type="module" src="/more.js"></script><a href="https://[your-domain]/docs">Docs</a>'
    project.write({"index.html": page.replace(SCRIPT_TAG, more), "more.js": MORE, "lab-tests/labels.js": LABELS})
    return open_board


@pytest.fixture
def club(project, tmp_path, monkeypatch):
    members, port = tmp_path / "members.json", free_port()
    members.write_text(json.dumps([ADA]))
    monkeypatch.setenv("MEMBERS", str(members))
    shutil.copytree(APPS / "django-club", project.root, dirs_exist_ok=True)
    os.utime(project.root / "static/home.js", (0, 1e9))  # so that a browser takes it to be good for years
    commit(project.root, {".gitignore": "__pycache__/\n"})
    set_up(project)
    command = [PROGRAMS / "vagus", "run", "--", sys.executable, "manage.py", "runserver", str(port)]
    with serving(command, project.root, port, tmp_path / "server.log") as url:
        rig = Rig(project, url)
        rig.members = members
        assert rig.check()["verdict"] == "ok"
        yield rig


def test_a_key_that_was_renamed_before_the_first_check_is_held(project, board):
    rig = board(url="http://localhost:1")
    rig.apply(one("a renamed key", "lab-tests/labels.js", "board:", "notices:"))
    assert rig.stop() == "" and "Unchecked" in rig.notice
    assert rig.check(rig.url)["verdict"] == "broken"
    assert "You edited lab-tests/labels.js" in rig.stop()


def test_ok_is_only_for_lines_that_ran(project, board):
    def verdict_after(change):
        texts = rig.apply(change)
        verdict = rig.check()
        rig.restore(texts)
        return verdict["verdict"], [one["reason"].partition(";")[0] for one in verdict["unchecked"] if one["file"]]

    rig = board()
    subprocess.run(["git", "config", "submodule.recurse", "true"], cwd=project.root, check=True)
    assert rig.check()["verdict"] == "ok"
    assert verdict_after(one("ran", "more.js", "board.title", "print.title")) == ("ok", [])
    assert verdict_after(one("a branch", "more.js", "print.title", "a.b")) == ("unchecked", ["no journey ran line 4"])
    assert verdict_after(one("unnamed", "more.js", "labels.keys", "a.b")) == ("unchecked", ["no journey ran onkeyup()"])
    java = one("Java", "Board.java", "", "class Board {\n  int count() {\n    return 1 / 0;\n  }\n}\n")
    assert verdict_after(java) == ("unchecked", ["no journey ran line 1, count()"])


def test_django_holds_a_script_that_throws_beside_a_templates_edit_and_no_page_that_went_with_its_link(club):
    script = ("static/home.js", 'querySelector("output");', 'querySelector("outptu").firstChild;')
    texts = club.apply(Change("a mistake, then a heading", [script, ("templates/home.html", "Welcome", "Hello")]))
    assert "static/home.js:1" in club.stop()
    assert [edit["path"] for problem in club.new_problems() for edit in problem["suspects"]] == ["static/home.js"]
    club.restore(texts)
    assert club.stop() == ""

    link = ("templates/base.html", '  <a href="/history/">History</a>\n', "")
    route = ("urls.py", '    path("history/", views.history),\n', "")
    assert not club.try_harmless(Change("a page removed with its link", [route, link]))


def test_a_page_removed_without_its_link_is_held_though_django_is_slow_to_restart(club):
    club.members.with_name("slow").touch()
    club.apply(one("a page removed without its link", "urls.py", '    path("rules/", views.rules),\n', ""))
    assert "GET /rules/ failed with status 404" in club.stop(), club.notice


def test_a_servers_function_counts_only_if_an_answered_request_reaches_it(club):
    club.apply(one("reached", "views.py", "Be kind.", "Be fair."))
    assert club.check()["verdict"] == "ok"
    texts = club.apply(one("no page calls it", "views.py", '"count": len(', '"count": size('))
    assert 'own request "GET /export/"' in club.stop()
    club.restore(texts)

    answer = '    return JsonResponse({"members"'
    club.apply(one("never answered", "views.py", answer, f"    __import__('time').sleep(600)\n{answer}"))
    verdict = club.check()
    assert verdict["verdict"] == "unchecked" and "GET /api/members/ was never answered" in reasons(verdict)


def test_a_harmless_edit_is_not_held_when_only_the_servers_data_changed(club):
    club.members.write_text(json.dumps([{"name": None, "town": None}]))
    edits = [("static/home.js", "members, the newest", "people, the latest"), ("templates/members.html", "Our", "The")]
    club.apply(Change("two labels", edits))
    assert club.stop() == "" and len(club.new_problems()) == 2


def test_a_page_that_throws_every_other_time_is_flaky_and_holds_nothing(club):
    turns = (
        "views.py",
        "def read_members",
        "TURNS = __import__('itertools').cycle([True, False])\n\n\ndef read_members",
    )
    club.apply(Change("turns", [turns, ("views.py", ": read_members()}", ': read_members(), "turn": next(TURNS)}')]))
    club.apply(one("chance", "static/home.js", "({ members }) {", "({ members, turn }) {\n  if (turn) missing();"))
    club.check()
    for number in range(3):
        assert not club.try_harmless(one("harmless", "static/home.js", "const output", f"let a{number};\nconst output"))
    assert [one["message"] for one in club.check()["flaky"]] == ["ReferenceError: missing is not defined"]
    with open_chromium() as browser:
        page = browser.new_page()
        sign_in(club.project, page)
        expect(page.locator("#flaky a")).to_have_text("ReferenceError: missing is not defined")
