"""What the check may send, and to whom. Each test also lifts its guard, to show that the page does try."""

import sys

from tests.real_apps.rig import OTHER_HOST, reasons
from tests.support.library import free_port, library_api, serving
from tests.support.project import Project, commit, eventually

NEVER = ("/logout", "action=delete", "/archive.html", "/all-gone", "/costly.html", "/mailed")


def test_nothing_is_written_until_that_is_allowed_and_nothing_is_ever_deleted(open_board):
    def writes():
        return {" ".join(line.split()[:2]) for line in board.requests() if not line.startswith("GET ")}

    # A repository's own file cannot allow writes.
    board = open_board(skip=["/costly.*", "newsletter"], writes=True)
    verdict = board.check("/writes.html")
    assert (verdict["verdict"], verdict["baseline"], writes()) == ("ok", [], set())
    assert {"GET /socket", "GET /worker.js"} <= board.requests()
    for reason in ("it is read-only", "never signs out or deletes", "skip leaves out GET /costly.html"):
        assert reason in reasons(verdict)

    assert "may write" in board.project.run("check", "allow-writes").stdout
    assert "read-only" not in reasons(board.check())
    expected = {"POST /form", "POST /fetch", "PUT /xhr", "POST /beacon", "POST /worker", "SEND /socket"}
    eventually(lambda: writes() >= expected)
    assert [line for line in board.requests() if any(part in line for part in NEVER)] == []

    board.project.run("check", "deny-writes")
    board.project.run("stop")
    board.log.write_text("")
    board.project.serve()
    assert "it is read-only" in reasons(board.check("/writes.html")) and writes() == set()


def test_no_other_host_is_contacted_until_the_user_lists_it(project, open_board):
    with library_api(OTHER_HOST) as elsewhere:
        project.write({"hosts.html": (project.root / "hosts.html").read_text().replace("ELSEWHERE", elsewhere.url)})
        board = open_board(hosts=[OTHER_HOST])  # which a repository's own file cannot do
        verdict = board.check("/hosts.html")
        assert (verdict["problems"], verdict["baseline"]) == ([], [])
        assert f"it did not contact {OTHER_HOST}" in reasons(verdict)
        assert "is not on this machine" in reasons(board.check(elsewhere.url))
        assert elsewhere.requests == []

        project.run("stop")
        project.serve(env={"VAGUS_APP_CHECK__HOSTS": f'["{OTHER_HOST}"]'})
        board.check("/hosts.html")
        assert {"GET /charts.js", "GET /fetch", "GET /socket", "GET /redirected.png"} <= set(elsewhere.requests)


def test_another_projects_server_is_sent_nothing(project, open_board, tmp_path):
    other, port, log = Project(tmp_path / "other"), free_port(), tmp_path / "other.log"
    commit(other.root, {"vagus.toml": ""})
    command = [sys.executable, project.root / "serve.py", str(port), log]
    with serving(command, other.root, port, tmp_path / "other server.log") as url:
        board = open_board()
        assert "is not known as this project's server" in reasons(board.check(url))
        assert project.ask("check.app", url=url)["verdict"] == "unchecked"
        assert board.check()["verdict"] == "ok" and "GET /board.js" in board.requests()
    assert not log.exists()
