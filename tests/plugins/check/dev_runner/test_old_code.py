"""Between a save and the end of a reload, a server still throws the exceptions of the code that it had."""

import pytest

from tests.plugins.check.dev_runner.test_server_log import APP, Followed, steps_of
from tests.support.project import write_files
from vagus.plugins.check.dev_runner.old_code import time_of_save

RELOADING = "WARNING:  WatchFiles detected changes in 'app.py'. Reloading..."
STARTED = "INFO:     Application startup complete."
FAILED = 'INFO:     127.0.0.1:1 - "GET / HTTP/1.1" 500 Internal Server Error'
PASSED = 'INFO:     127.0.0.1:1 - "GET / HTTP/1.1" 200 OK'


def traceback(file="app.py", function="cart"):
    return f'Traceback (most recent call last):\n  File "{APP}/{file}", line 5, in {function}\n    a\nNameError: a'


class Server(Followed):
    """It has started at the time 110, as its sample shows."""

    def __init__(self, name="uvicorn"):
        super().__init__()
        self.hear(steps_of(name)[0][1])
        self.log.news.delivered()

    def prints(self, now, *texts):
        for line in "\n".join(texts).split("\n"):
            self.log.read(line, now)

    def reported(self, now):
        """Each exception's run, and how fresh its code was."""
        self.log.pause(now)
        found = [(one.run.partition(" /home")[0], one.code_at) for one in self.log.news.reports if one.problems]
        self.log.news.delivered()
        return found


def test_a_restart_between_a_failed_request_and_its_traceback_makes_it_no_failure_to_start():
    server = Server()
    server.prints(111, FAILED, RELOADING, traceback())
    assert server.reported(111.1) == [("GET /", 110)]
    server.prints(111.5, STARTED)
    assert server.reported(113) == [] and server.log.server.faults == ()


@pytest.mark.parametrize("name", ["flask", "django", "uvicorn"])
def test_nor_is_a_requests_traceback_one_when_it_is_read_before_the_requests_line(name):
    server = Server(name)
    printed = next(output for _, output in steps_of(name) if "KeyError" in output).splitlines()
    server.prints(111, RELOADING, *(line for line in printed if "GET /cart" not in line))
    assert server.reported(111.1) == []
    server.prints(111.2, FAILED)
    assert server.reported(111.3) == [("GET /", 110)]


def test_a_failure_to_start_is_not_taken_for_that_of_the_last_request():
    server = Server()
    server.prints(111, FAILED, RELOADING, traceback(function="<module>"))
    assert server.reported(111.1) == [("start", 0)]


def test_an_exception_that_still_waits_for_its_request_ends_with_its_process():
    server = Server()
    server.prints(111, FAILED, traceback(), RELOADING, traceback())
    server.reported(111.1)
    server.prints(111.4, STARTED)
    assert server.reported(111.5) == [("", 110)]
    server.prints(111.6, PASSED)
    assert [one.run for one in server.log.news.reports] == ["GET /"]
    assert server.reported(113) == [] and server.log.server.faults == ()


@pytest.mark.parametrize(("request_line", "run"), [(FAILED, "GET /"), ("", "")])
def test_a_hot_update_does_not_make_an_earlier_exception_its_own(request_line, run):
    server = Server("sveltekit")
    server.prints(111, traceback())
    server.reported(111.1)
    server.prints(111.4, "[vite] (ssr) page reload src/a.server.js", request_line)
    assert server.reported(113) == [(run, 110)]


@pytest.mark.parametrize("name", ["flask", "django", "uvicorn", "nodemon"])
@pytest.mark.parametrize("saved_at", [111, 111.55], ids=["before the exception", "before its report"])
@pytest.mark.parametrize("request_line", [FAILED, ""], ids=["of a request", "of no request"])
def test_an_exception_in_code_that_the_reloader_is_about_to_replace_is_not_reported(name, saved_at, request_line):
    server, file = Server(name), "server.js" if name == "nodemon" else "app.py"
    server.saves[f"{APP}/{file}"] = saved_at
    server.prints(111.5, request_line, traceback(file))
    assert server.reported(111.6) == server.reported(113) == []


def test_nor_is_it_reported_after_a_restart_that_was_quicker_than_the_report():
    server = Server()
    server.saves[f"{APP}/app.py"] = 111
    server.prints(111.1, FAILED, traceback(), RELOADING, STARTED)
    assert server.reported(111.3) == []


def test_a_server_that_names_no_reloader_is_known_by_its_first_restart():
    server = Server("node-watch")
    server.prints(111, "Restarting 'server.js'", "Listening on port 5000")
    server.saves[f"{APP}/server.js"] = 112
    server.prints(112.1, FAILED, traceback("server.js"))
    assert server.reported(112.2) == []


@pytest.mark.parametrize(
    ("name", "file", "function", "saved_at"),
    [
        ("flask", "templates/cart.html", "block", 119.5),
        ("flask", "late.py", "<module>", 119.5),
        ("flask", "app.py", "cart", 115),
        ("flask-plain", "app.py", "cart", 119.5),
        ("next", "app/page.js", "Page", 119.5),
    ],
    ids=["a template", "a late import", "a save that no restart followed", "no reloader", "hot updates"],
)
def test_an_exception_that_may_be_the_new_codes_is_reported_at_once(name, file, function, saved_at):
    server = Server(name)
    server.saves[f"{APP}/{file}"] = saved_at
    server.prints(120, FAILED, traceback(file, function))
    assert server.reported(120) == [("GET /", 117)]


def test_a_save_is_found_by_the_url_that_node_prints_for_a_module(tmp_path):
    file = tmp_path / "my 店" / "server.mjs"
    assert time_of_save(file.as_uri()) == 0
    write_files(tmp_path, {"my 店/server.mjs": ""})
    assert time_of_save(file.as_uri()) == time_of_save(str(file)) == file.stat().st_mtime


def test_a_file_that_was_saved_during_a_restart_may_have_been_loaded_by_it():
    server = Server()
    server.prints(111, RELOADING)
    server.saves[f"{APP}/app.py"] = 111.2
    server.prints(111.5, STARTED, FAILED, traceback())
    assert server.reported(111.6) == [("GET /", 111)]


@pytest.mark.parametrize("now", [112, 113.5])
def test_flask_without_its_debugger_never_says_that_it_started_and_its_new_exceptions_count(now):
    server = Server("flask")
    printed = next(output for _, output in steps_of("flask-plain") if "KeyError" in output)
    server.saves[f"{APP}/app.py"] = 111
    server.prints(111.2, f" * Detected change in '{APP}/app.py', reloading")
    server.prints(111.3, " * Restarting with stat")
    server.prints(now, printed)
    assert server.reported(now + 0.1) == [("GET /cart", 111.2)]
