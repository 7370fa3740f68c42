"""The first view, as a project gains trust and a login."""

import sys

from tests.support.chromium import open_chromium
from tests.support.dashboard import expect, sign_in
from tests.support.office import PASSWORD, ROUTES_PER_DESK, USER, generate_office
from tests.support.project import commit


def test_the_first_view_shows_what_was_reached_what_would_reach_more_and_what_is_not_current(
    project, tmp_path, monkeypatch
):
    generate_office(project.root, ROUTES_PER_DESK)
    monkeypatch.setenv("OFFICE_LOG", str(tmp_path / "requests.log"))
    command = f"{sys.executable} -m flask run --port {{port}}"
    commit(project.root, {"vagus.toml": f'[app_check]\ndev_command = "{command}"\n'})
    with open_chromium() as browser:
        page = browser.new_page()
        sign_in(project.serve(), page)
        setup, routes = page.locator("#setup"), page.locator("#routes")
        expect(setup.locator("dd[data-key='Trust would add']")).to_contain_text("flask run")

        project.run("trust", "--yes")
        project.run("check", status=2)
        [server] = project.ask("servers.list")["servers"]
        expect(setup).to_contain_text(f"{server['urls'][0]} started by vagus, process {server['pid']}")
        expect(setup).not_to_contain_text("Trust would add")
        expect(setup.locator("dd[data-key='A login would add'] .mono").first).to_contain_text("/")
        expect(routes.locator("[data-key=reached] li")).to_have_text(["GET /login"])

        project.run("check", "login", "--user", USER, "--password-stdin", stdin=PASSWORD)
        project.run("check")
        expect(routes.locator("[data-key=reached]")).to_contain_text("GET /desk_aaa/files/{number}")
        expect(routes.locator("[data-key=not_reached] li")).to_have_text(["POST /desk_aaa/files", "POST /login"])
        expect(setup).to_contain_text(f"the password of {USER}")
        expect(setup).not_to_contain_text("A login would add")
        expect(page.locator("#journeys [data-key=passed]")).to_contain_text("/desk_aaa/")

        project.run("stop")
        project.write({"desks/__init__.py": "NAME = 'desks'\n"})
        sign_in(project.serve(), page)
        expect(page.locator("#check h2")).to_have_text("The code has changed since the last check")
        expect(page.locator("#check :is(.badge.passed, .badge.reached)")).to_have_count(0)
        expect(routes.locator(".badge")).to_have_text(["reached earlier", "not reached"])
