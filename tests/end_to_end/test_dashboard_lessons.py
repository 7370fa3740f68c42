"""The Lessons view: it keeps up with what is decided elsewhere, says what a decision does, and does so in Chinese."""

import json
import re

from tests.support.dashboard import expect, go_to, sign_in
from tests.support.lessons import comment, samples
from vagus.plugins.lessons.experience_collector.staging import FILE

DECISIONS = ("Escape names on output", "Sign every webhook")


def collect(daemon, *comments):
    daemon.ask("lessons.collect", text="".join(comments))
    return [one["id"] for one in daemon.ask("lessons.list", filtered=True)["candidates"]]


def statuses(daemon):
    return {one["id"]: one["status"] for one in daemon.ask("lessons.list", filtered=True, rejected=True)["candidates"]}


def without_polling(page):
    """Only an event can then bring the view up to date, and no notice expires."""
    page.add_init_script("""{
        const later = setTimeout;
        window.setTimeout = (work, ms) => (ms < 5000 ? later(work, ms) : 0);
    }""")


def test_the_buttons_follow_what_is_decided_and_restored_elsewhere(daemon, page):
    staged, filtered = collect(daemon, comment(), comment(decision="Cache prices", trigger="Slow prices", signal=""))
    without_polling(page)
    sign_in(daemon, page)
    for id_ in (staged, filtered):
        go_to(page, f"lessons/{id_}?filtered=1")
        for button, result in (("reject", "rejected"), ("accept", "accepted"), ("reject", "rejected")):
            page.click(f"[data-key='{id_}'] #{button}")
            expect(page.locator(".controls .badge")).to_have_text(result)
            daemon.ask("lessons.restore", ids=[id_])
        expect(page.locator("#accept")).to_be_visible()
        expect(page.locator("#toast")).to_be_empty()
        daemon.ask("lessons.accept", ids=[id_], replaces=[])
        expect(page.locator(".controls")).to_contain_text("decided somewhere else")
        assert page.locator(".controls .badge").count() == 0  # not this tab's earlier "rejected"


def test_a_rejected_candidate_is_listed_and_restored(daemon, page):
    first, second = collect(daemon, *(comment(decision=one, trigger=one) for one in DECISIONS))
    daemon.ask("lessons.reject", ids=[first, second])
    sign_in(daemon, page, "lessons")
    page.get_by_role("link", name="Rejected 2").click()
    expect(page.locator("#queue .clamp")).to_have_text(list(DECISIONS))
    page.click("#restore")
    expect(page.locator("#queue .clamp")).to_have_text([DECISIONS[1]])
    assert statuses(daemon) == {first: "staged", second: "rejected"}
    page.click("#review")
    page.click("#accept")
    expect(page.locator("#toast")).to_contain_text(f"Accepted: {DECISIONS[0]}")


def test_a_correction_names_the_lesson_that_it_retires_and_is_undone_after_a_restart(daemon, page):
    daemon.ask("lessons.accept", ids=collect(daemon, comment(decision="Retry the payment call")))
    [correction] = collect(daemon, comment(decision="Never retry the payment call"))
    sign_in(daemon, page, "lessons")
    expect(page.locator("#retirement")).to_contain_text("Accepting this retires “Retry the payment call”")
    page.click("#accept")
    for said in ("#toast", "#retirement"):
        expect(page.locator(said)).to_contain_text("Retired: “Retry the payment call”")
    daemon.kill()
    daemon.serve("--port", daemon.port)
    page.click("#restore")
    expect(page.locator("#toast")).to_contain_text("Active again: “Retry the payment call”")
    assert [(one["title"], one["status"]) for one in daemon.ask("lessons.list")["lessons"]] == [
        ("Retry the payment call", "active")
    ]
    assert statuses(daemon) == {correction: "staged"}


#: Each candidate's reasons as the page words them, beside their English.
REASONS = """async candidates => {
    const { waitingCard } = await import("/dashboard/lessons_candidate.js");
    const reasons = () => candidates.map(one => [...waitingCard(one).querySelectorAll("#evaluation dd")]
        .map(reason => reason.textContent));
    const english = reasons();
    localStorage["vagus language"] = "zh";
    return [english.flat(), reasons().flat()];
}"""


def quotations_in(english, sentences):
    """What a reason quotes of a candidate: the strings among the values of its sentence."""

    def strings(words):
        return [words] if isinstance(words, str) else [one for part in words.get("values", ()) for one in strings(part)]

    sentence = next(one for one in sentences if english.endswith(one["text"]))
    return sorted(strings(sentence), key=len, reverse=True)


def test_every_samples_reasons_are_chinese_after_a_restart_and_quote_it_exactly(daemon, page):
    given = [one["candidate"] for name in ("given", "second") for one in samples(f"{name}/evaluate.jsonl")]
    awkward = comment(decision='Write {1}; not "$&" (ever): {0}.', trigger='a "b"; c {0}). d')
    replies = [one["reply"] for one in samples("given/parse.jsonl")]
    for text in ("".join(map(comment, given)), awkward, *replies):
        daemon.ask("lessons.collect", text=text)
    staging = daemon.read_json(FILE)
    assert "coded" not in json.dumps(staging)
    staging["candidates"][0]["trigger"] = "Only for today"  # a person's edit, after it was evaluated
    daemon.kill()
    daemon.write({FILE: json.dumps(staging)})
    candidates = daemon.serve().ask("lessons.list", filtered=True)["candidates"]
    assert len(candidates) > len(given)

    sign_in(daemon, page)
    sentences = sorted((one for each in candidates for one in each["coded"]), key=lambda one: -len(one["text"]))
    for english, chinese in zip(*page.evaluate(REASONS, candidates), strict=True):
        own_words = chinese
        for quotation in quotations_in(english, sentences):
            assert quotation in chinese and (quotation.isdigit() or quotation.startswith('"')), (english, chinese)
            own_words = own_words.replace(quotation, "")
        assert re.search("[一-鿿]", own_words) and not re.search(r'[A-Za-z{}"();]', own_words), (english, chinese)


def test_a_problem_with_a_file_and_a_refusal_are_chinese(daemon, page):
    [id_] = collect(daemon, comment())

    def remove_it_first(route):
        daemon.write({FILE: '{"candidates": []}'})
        route.continue_()

    page.route("**/api/lessons.accept", remove_it_first)
    sign_in(daemon, page, "lessons")
    page.click("#language")
    expect(page.locator("#accept")).to_contain_text("采纳")
    page.click("#accept")
    expect(page.locator("#toast")).to_contain_text(f"候选 {id_} 已在别处从暂存文件中移除。")
    daemon.write({FILE: '{"candidates": 1}'})
    page.reload()
    expect(page.locator("p.warning")).to_have_text(f"{FILE} 不是含有 candidates 列表的对象。")
