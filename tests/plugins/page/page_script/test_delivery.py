import pytest

from tests.plugins.page.page_script.receiver import eventually


def counts(receiver):
    totals = {}
    for record in receiver.records("errors"):
        message = record["error"]["message"]
        totals[message] = totals.get(message, 0) + record["count"]
    return totals


@pytest.mark.parametrize("message", ["'storm'", "`row ${i}`", "btoa(i * 1e6).replace(/\\d/g, 'x')"])
def test_a_storm_is_counted_and_does_not_hide_the_error_after_it(visit, receiver, message):
    page = visit(
        f"<script>for (let i = 0; i < 1000; i++) reportError(new Error({message})); throw Error('other')</script>"
    )
    eventually(page, lambda: "other" in counts(receiver))
    assert sum(counts(receiver).values()) == 1001


def test_a_storm_that_outlasts_a_post_is_counted_exactly(visit, receiver):
    page = visit("<script>let n = 0; (function t() { if (++n < 100) setTimeout(t); throw Error('again') })()</script>")
    eventually(page, lambda: counts(receiver) == {"again": 100})
    assert len(receiver.records("errors")) < 50


def test_a_huge_message_is_cut_and_keeps_its_frames(visit, receiver):
    page = visit("<script>reportError(new Error('长\\n'.repeat(35000))); throw Error('next')</script>")
    eventually(page, lambda: "next" in counts(receiver))
    error = receiver.records("errors")[0]["error"]
    assert len(error["message"]) == 2000
    assert page.url in error["stack"]


def leave_after_errors(page, count, destination):
    page.evaluate(
        """([count, destination]) => {
            addEventListener('beforeunload', () => {
                for (let i = 0; i < count; i++) console.error(i.toString(2).replace(/./g, bit => 'ab'[bit]),
                '长'.repeat(900));
            });
            const leave = Object.assign(document.createElement('a'), {href: destination});
            leave.click();
        }""",
        [count, destination],
    )


def test_more_than_a_beacon_holds_survives_leaving_for_another_site(visit, receiver):
    page = visit("")
    leave_after_errors(page, 40, page.url.replace("localhost", "127.0.0.1") + "/elsewhere")
    eventually(page, lambda: len(counts(receiver)) == 40)
    eventually(page, lambda: receiver.records("pages")[-1]["type"] == "close")


def test_what_no_beacon_could_hold_is_sent_by_the_next_page(visit, receiver):
    page = visit("")
    leave_after_errors(page, 500, receiver.add_page(""))
    eventually(page, lambda: len(receiver.records("errors")) == 500)


def test_the_click_that_leaves_a_page_is_reported(visit, receiver):
    page = visit("<a href='/api/elsewhere'>Leave</a>")
    page.click("a")
    [record] = eventually(page, receiver.clicks)
    assert (record["type"], record["target"]["name"]) == ("click", "Leave")


def test_records_wait_while_the_daemon_is_failing(visit, receiver):
    receiver.status = 503
    page = visit("<script>throw Error('kept')</script>")
    eventually(page, lambda: receiver.attempts >= 2)
    receiver.status = 200
    assert eventually(page, lambda: counts(receiver)) == {"kept": 1}


def test_a_daemon_that_is_gone_raises_nothing_in_the_page(visit, receiver):
    page = visit("<button onclick='console.error(1); this.append(1)'>Go</button>")
    raised, failed = [], []
    page.on("pageerror", lambda error: raised.append(error))
    page.on("requestfailed", lambda request: failed.append(request))
    receiver.shutdown()
    receiver.server_close()
    page.click("button")
    eventually(page, lambda: len(failed) >= 2)
    assert (page.inner_text("button"), raised) == ("Go1", [])


def test_the_project_is_passed_on_to_every_post(visit, receiver):
    page = visit("<button onclick='missing()'>Go</button>", query="?project=my%20shop")
    page.click("button")
    eventually(page, receiver.clicks)
    assert {path for path, _ in receiver.posts} == {
        f"/{name}?project=my%20shop" for name in ("errors", "behaviors", "pages")
    }


def test_another_projects_daemon_causes_one_warning_and_no_more_posts(visit, receiver):
    receiver.status = 409
    page = visit("<script>setInterval(() => console.error('more'), 20)</script>", query="?project=shop")

    def warnings():
        return [message.text for message in page.console_messages() if message.type == "warning"]

    eventually(page, warnings)
    page.wait_for_timeout(400)
    assert warnings() == ["vagus: this page is not being watched. This port belongs to the project blog."]
    assert receiver.attempts == 1


def test_a_load_settles_after_its_errors_were_delivered(visit, receiver):
    page = visit("<script>throw Error('on load')</script>")
    eventually(page, lambda: len(receiver.records("pages")) == 2)
    assert [(event["type"], event["errors"]) for event in receiver.records("pages")] == [("load", 0), ("settled", 1)]
    assert "pages" in receiver.posts[-1][1]
    assert receiver.records("errors")[0]["trigger"] == {"type": "load"}


def test_an_open_page_says_that_it_is_still_there(chromium, receiver):
    with chromium.new_context() as context:
        page = context.new_page()
        page.clock.install()
        page.goto(receiver.add_page(""))
        eventually(page, lambda: len(receiver.records("pages")) == 2)
        page.clock.fast_forward(10_000)
        eventually(page, lambda: receiver.records("pages")[-1]["type"] == "alive")


def test_the_script_also_works_as_a_module(visit, receiver):
    receiver.documents["/module"] = (
        f"<script type=module>await import('{receiver.script_url}'); throw Error('seen')</script>"
    )
    page = visit("")
    page.goto(f"{receiver.site}/module")
    assert eventually(page, lambda: counts(receiver)) == {"seen": 1}
