"""From an edit of an API to its verdict."""

import threading

from tests.plugins.check.request_probe.library import BOOKS, NO_SERVER, PROBE, open_library, reasons
from vagus import Actor, answers
from vagus.bus.topics.check import CheckSetup, DescribeCheck
from vagus.bus.topics.logins import LoginChanged, Session
from vagus.bus.topics.probes import ListSubjects, Observation, Subject, Subjects, TrySubject
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.request_probe import sending

GOOD, BAD = 'title=found[0]["title"]', 'title=found[0]["name"]'
HARMLESS = 'title=found[0]["title"].strip()'
LOGIN = """

@app.before_request
def sign_in():
    if request.headers.get("Authorization") != "Bearer good":
        abort(401)
"""


def bearer(token):
    return Session(api_headers={"Authorization": f"Bearer {token}"})


def many_routes(count):
    route = '\n\n@app.get("/api/shelf{0}")\ndef shelf{0}():\n    return jsonify(number={0}, total=total())\n'
    return "\n\ndef total():\n    return len(db.books)\n" + "".join(map(route.format, range(count)))


async def test_a_mistake_holds_the_first_stop_in_the_servers_own_words_until_it_is_fixed(tmp_path):
    async with open_library(tmp_path) as library:
        await library.change(GOOD, BAD)
        assert "KeyError: 'name'" in await library.stop()
        assert library.server.log[:2] == ["GET /api/books", "GET /api/books/41"]
        await library.change(BAD, HARMLESS)
        verdict = await library.check()
        assert (verdict.verdict, await library.state()) == ("ok", ("fixed", "verified"))


async def test_of_many_routes_only_a_few_are_tried_for_code_that_all_run(tmp_path):
    async with open_library(tmp_path, many_routes(200)) as library:
        await library.change("len(db.books)", "len(db.books) + 0")
        assert await library.stop() == "" and "unchecked" not in library.notice
        assert len(set(library.server.log)) == 3
        assert len((await library.listing()).subjects) <= 15


async def test_further_routes_are_tried_while_the_lines_have_not_run(tmp_path):
    routes = many_routes(6)
    gate = "\n\n@app.before_request\ndef gate():\n    if request.path != db.open:\n        abort(403)\n"
    async with open_library(tmp_path, routes + gate) as library:
        library.server.db.open = "/api/shelf4"
        await library.change("len(db.books)", "len(db.books) + 0")
        assert (await library.check()).verdict == "ok"


async def test_the_routes_of_a_file_that_is_being_read_come_before_the_rest(tmp_path):
    async with open_library(tmp_path) as library:
        assert {one.when for one in (await library.listing()).subjects} == {"idle"}
        assert {one.when for one in (await library.listing(reading=("app.py",))).subjects} == {"soon"}


async def test_a_404_to_a_made_up_id_is_no_problem_and_covers_nothing(tmp_path):
    async with open_library(tmp_path) as library:
        library.server.db.books.clear()
        await library.change(GOOD, BAD)
        verdict = await library.check()
        assert verdict.verdict == "unchecked" and "no reply gave a value for {book_id}" in reasons(verdict)


async def test_an_empty_list_does_not_cover_the_code_for_its_items(tmp_path):
    async with open_library(tmp_path) as library:
        library.server.db.books.clear()
        await library.change("summary(book) for", "summry(book) for")
        assert "GET /api/books answered with an empty list" in reasons(await library.check())


async def test_a_500_that_any_made_up_id_has_always_caused_is_not_blamed_on_an_edit(tmp_path):
    async with open_library(tmp_path, BOOKS.replace("abort(404)", "pass")) as library:
        assert (await library.check()).verdict == "ok"
        library.server.db.books.clear()
        await library.change('one["id"] == book_id', 'book_id == one["id"]')
        assert await library.stop() == ""
        assert (await library.only()).undecided


async def test_a_deleted_record_is_no_problem(tmp_path):
    async with open_library(tmp_path) as library:
        await library.check()
        library.server.db.books[0]["id"] = 42
        await library.change(GOOD, HARMLESS)
        assert (await library.check()).verdict == "ok" and "GET /api/books/42" in library.server.log


async def test_a_route_that_is_still_declared_and_no_longer_found_is_a_problem(tmp_path):
    async with open_library(tmp_path) as library:
        await library.check()
        await library.change('one["id"] == book_id', 'one["id"] == str(book_id)')
        assert "GET /api/books/41 failed with status 404" in await library.stop()


async def test_a_route_whose_declaration_was_removed_is_no_problem(tmp_path):
    async with open_library(tmp_path) as library:
        await library.check()
        await library.change('"/api/books/<int:book_id>"', '"/api/books/<int:book_id>/cover"')
        assert (await library.check()).verdict == "ok" and not await library.incidents()


async def test_old_code_in_the_server_examines_nothing(tmp_path):
    async with open_library(tmp_path, reloads=False) as library:
        await library.check()
        await library.change(GOOD, BAD)
        assert "the server has not restarted" in reasons(await library.check())
        library.server.reloads = True
        assert "KeyError" in await library.stop()


async def test_an_undo_that_is_served_late_fixes_the_problem(tmp_path):
    async with open_library(tmp_path) as library:
        await library.change(GOOD, BAD)
        assert await library.stop()
        library.server.reloads = False
        await library.change(BAD, GOOD)
        await library.check()
        await library.check()
        library.server.reloads = True
        await library.check()
        assert await library.state() == ("fixed", "verified")


async def test_a_login_wall_is_named_until_somebody_signs_in(tmp_path):
    async with open_library(tmp_path, BOOKS + LOGIN) as library:
        await library.change(GOOD, BAD)
        verdict = await library.check()
        assert verdict.verdict == "unchecked" and "`vagus check login` lets you sign in" in reasons(verdict)
        library.server.session = bearer("good")
        library.kernel.publish(LoginChanged())
        assert "KeyError" in await library.stop()


async def test_a_session_that_has_ended_is_renewed(tmp_path):
    async with open_library(tmp_path, BOOKS + LOGIN, session=bearer("old"), next_session=bearer("good")) as library:
        await library.change(GOOD, BAD)
        assert "KeyError" in await library.stop() and library.server.renewals == 1


async def test_a_route_that_no_session_opens_does_not_have_it_sign_in_again_and_again(tmp_path):
    async with open_library(tmp_path, BOOKS + LOGIN, session=bearer("old"), next_session=bearer("new")) as library:
        for _ in range(3):
            assert "login wall" in (await library.tried("GET /api/books")).cut_short.text
        assert library.server.renewals == 1


async def test_after_a_429_nothing_is_sent_or_counted_until_the_pause_is_over(tmp_path):
    limiter = (
        '\n\n@app.before_request\ndef limit():\n    return ("", 429, {"Retry-After": "900"}) if db.full else None\n'
    )
    async with open_library(tmp_path, BOOKS + limiter) as library:
        library.server.db.full = True
        await library.change(GOOD, HARMLESS)
        assert "has asked for a pause" in reasons(await library.check())
        assert len(library.server.log) == 1 and not await library.incidents()
        library.server.db.full, library.server.paused_until = False, 0
        assert (await library.check()).verdict == "ok"


async def test_a_stream_counts_as_answered_once_it_has_begun(tmp_path):
    routes = """

@app.get("/api/events")
def events():
    return Response(db.events(), mimetype="text/event-stream")
"""

    def events():
        while True:
            yield "data: tick\n\n"

    async with open_library(tmp_path, routes) as library:
        library.server.db.events = events
        assert (await library.tried("GET /api/events")).routes == ("GET /api/events",)


async def test_a_long_poll_is_given_up_and_is_no_problem(tmp_path, monkeypatch):
    monkeypatch.setattr(sending, "ANSWER_SECONDS", 0.2)
    async with open_library(
        tmp_path, '\n\n@app.get("/api/poll")\ndef poll():\n    return jsonify(db.news.wait())\n'
    ) as it:
        it.server.db.news = threading.Event()
        observation = await it.tried("GET /api/poll")
        it.server.db.news.set()
        assert (observation.cut_short.text, observation.problems) == ("GET /api/poll was never answered", ())


async def test_an_api_with_no_server_is_unchecked(tmp_path):
    async with open_library(tmp_path, is_up=False) as library:
        await library.change(GOOD, BAD)
        assert await library.stop() == "" and NO_SERVER in library.notice


async def test_a_library_whose_samples_have_routes_hears_nothing_of_servers(tmp_path):
    files = {
        "app.py": "def add(a, b):\n    return a + b\n",
        "examples/app.py": "from flask import *\napp = Flask('')" + BOOKS,
        "_examples/app.py": "from flask import *\napp = Flask('')" + BOOKS,
    }
    async with open_library(tmp_path, files=files, is_up=False) as library:
        await library.change("a + b", "b + a")
        assert (await library.stop(), library.notice) == ("", "")


async def test_pages_are_left_to_a_browser_if_there_is_one(tmp_path):
    class Browser(Actor):
        program = "chromium"

        @answers(DescribeCheck)
        def describe(self, query):
            return CheckSetup(Browser.program, None, (), False, 15)

    page = '\n\n@app.get("/about")\ndef about():\n    return render_template("about.html")\n'
    async with open_library(tmp_path, page, Browser, has_pages=True) as library:
        assert not (await library.listing()).applies
        Browser.program = None
        assert [one.id for one in (await library.listing()).subjects] == ["GET /about"]


async def test_a_mistake_that_a_page_meets_too_is_one_incident(tmp_path):
    class Browser(Actor):
        @answers(ListSubjects)
        def list_subjects(self, query):
            return Subjects("browser", (Subject("shelf", touched=bool(query.changes), url="http://localhost:1/"),))

        @answers(TrySubject)
        def try_subject(self, query):
            stack = f"Traceback (most recent call last):\n  File \"{file}\", line {line}, in book\nKeyError: 'name'"
            problem = Problem("KeyError: 'name'", kind="server", stack=stack, route="GET /api/books/7", status=500)
            return Observation((problem,) if BAD in file.read_text() else ()) if query.probe != PROBE else None

    async with open_library(tmp_path, BOOKS, Browser) as library:
        file = library.root / "app.py"
        line = file.read_text().partition(GOOD)[0].count("\n") + 1
        await library.change(GOOD, BAD)
        verdict = await library.check()
        assert sum(one.result == "failed" for one in verdict.journeys) == 2
        assert len(await library.incidents()) == 1
