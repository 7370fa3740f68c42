"""`vagus check login` as a person types it, with a real daemon and browser."""

import sys

from tests.real_apps.rig import reasons
from tests.support.office import PASSWORD, ROUTES_PER_DESK, USER, generate_office
from tests.support.project import commit


def test_a_password_gets_the_check_in_and_is_in_no_file_once_forgotten(project, open_board):
    board = open_board(url="/members.html")
    login = ("check", "login", "--user", "ada", "--password-stdin")
    assert "held 2 lines" in project.run(*login, stdin="ada\nsesame\n", status=1).stderr
    assert "Signed in as ada at /login.html" in project.run(*login, stdin="\ufeffsesame\r\n").stdout
    verdict = board.check()
    assert verdict["verdict"] == "ok", reasons(verdict)
    assert [line for line in board.requests() if not line.startswith("GET")] == ["POST /login.html password=sesame"]

    project.run("check", "login", "--forget")
    files = [
        file for file in project.state.iterdir() if file.is_file() and not file.name.startswith(("code_", "change_"))
    ]
    assert [file.name for file in files if b"sesame" in file.read_bytes()] == []  # the others hold the app's source


def test_a_login_that_lands_on_a_page_that_may_write_is_kept(project, tmp_path, monkeypatch):
    generate_office(project.root, ROUTES_PER_DESK)
    monkeypatch.setenv("OFFICE_LOG", str(tmp_path / "requests.log"))
    landing = '\n\n@app.get("/welcome")\ndef welcome():\n    db.session.commit()\n    return "<h1>Welcome</h1>"\n'
    source = (project.root / "app.py").read_text().replace('redirect("/")', 'redirect("/welcome")')
    stub = "\nfrom unittest.mock import Mock\ndb = Mock()\n"
    command = f"{sys.executable} -m flask run --port {{port}}"
    commit(project.root, {"app.py": source + stub + landing, "vagus.toml": f'[app_check]\ndev_command = "{command}"\n'})
    project.run("trust", "--yes")
    assert "Signed in" in project.run("check", "login", "--user", USER, "--password-stdin", stdin=PASSWORD).stdout
    assert (tmp_path / "requests.log").read_text().count("GET /welcome") == 1
