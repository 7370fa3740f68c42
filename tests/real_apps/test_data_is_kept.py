"""The check of an app whose GETs act, and of the account that it is signed in to."""

import re
import shutil
import sys
from contextlib import ExitStack

import pytest
import trustme

from tests.real_apps.changes import one
from tests.real_apps.rig import Board, reasons, set_up
from tests.support.apps import APPS
from tests.support.chromium import open_chromium
from tests.support.library import free_port, serving
from tests.support.project import eventually

#: All that tests/apps/errands may be asked for. Each /vinkje looks like a page, and turns out to redirect.
NAVIGATION = {
    *("/", "/help", "/colophon", "/me", "/find", "/find?zoek=", "/api/count", "/static/trash.svg"),
    *("/errands/1", "/errands/1/edit", "/notes/1", "/notes/2"),
}
HARMLESS = one("a heading", "templates/errands.html", "about us", "who we are")


@pytest.fixture
def open_app(project, tmp_path):
    with ExitStack() as servers:

        def start(name, program, *arguments, **settings):
            shutil.copytree(APPS / name, project.root, dirs_exist_ok=True)
            port, log = free_port(), tmp_path / "requests.log"
            log.touch()
            command = [sys.executable, program, str(port), log, *arguments]
            url = servers.enter_context(serving(command, project.root, port, tmp_path / "server.log"))
            set_up(project, **settings)
            return Board(project, url, log)

        yield start


def paths_of(app):
    return [re.sub(r"vagus\d+", "", line.removeprefix("GET ")) for line in app.log.read_text().splitlines()]


def test_only_navigation_is_followed_and_a_link_that_acted_is_never_followed_again(project, open_app):
    app = open_app("errands", "app.py", skip=["/costly.*"])
    verdict = app.check()
    assert (verdict["verdict"], verdict["baseline"]) == ("ok", [])
    for reason in ("follows no link that may change data", "nothing shows that", "it is read-only"):
        assert reason in reasons(verdict)

    app.apply(HARMLESS)
    assert app.stop() == ""
    project.run("stop")
    project.serve()
    app.check()
    assert set(paths_of(app)) - {"/vinkje/1"} == NAVIGATION
    assert paths_of(app).count("/vinkje/1") == 1


def test_a_page_that_a_person_loaded_is_not_loaded_again_unless_it_is_shown_to_read(project, open_app):
    app = open_app("errands", "app.py")
    script = f'<script src="{project.url}/vagus.js"></script>\n<button>Fine</button>\n<script>missing.name</script>'
    app.apply(one("the tag", "templates/page.html", "<h1>", f"{script}\n<h1>"))
    with open_chromium() as browser:
        page = browser.new_page()
        page.goto(f"{app.url}/klaar/2")
        page.click("button")
        eventually(project.incidents)
    app.check()
    assert paths_of(app).count("/klaar/2") == 1


def test_with_writes_the_account_is_left_alone(open_app):
    app = open_app("errands", "app.py", url="/me")
    verdict = app.check("--writes")
    assert {line for line in app.requests() if not line.startswith("GET ")} == {"POST /feedback"}
    assert "it leaves the signed-in account alone" in reasons(verdict)


def test_a_first_page_in_skip_is_requested_by_nobody(project, open_app):
    app = open_app("errands", "app.py", url="/colophon", skip=["/colo*"])
    project.run("doctor")
    verdict = app.check()
    assert verdict["verdict"] == "unchecked" and "skip leaves out GET /colophon" in reasons(verdict)
    assert "GET /colophon" not in app.requests()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_no_socket_of_any_worker_sends_until_writes_are_allowed(open_app, tmp_path, scheme):
    def lines(verb):
        return {line.partition("?")[2] for line in app.requests() if line.startswith(f"{verb} /socket?")}

    certificate = tmp_path / "certificate.pem"
    trustme.CA().issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(certificate)
    app = open_app("notice-board", "serve.py", *[certificate] * (scheme == "https"), url="/chat.html")
    senders = {"nested", "shared", "stream"}
    eventually(lambda: "did not send SEND /socket" in reasons(app.check()) and lines("GET") == senders, 90)
    assert lines("SEND") == set()
    eventually(lambda: app.check("--writes") and lines("SEND") == senders, 90)
