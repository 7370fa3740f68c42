import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.lessons import EMPTY_CART, comment, samples
from tests.support.logs import claude, jsonl, response, tool_call
from tests.support.model import need_model
from tests.support.project import commit, eventually, write_files
from vagus import Refused, start_in_thread
from vagus.bus.topics.agent import AgentReplied, FileEdited
from vagus.bus.topics.lessons import (
    AcceptLessons,
    CollectLessons,
    ListLessons,
    RecallLessons,
    RejectLessons,
    RestoreLessons,
)
from vagus.plugins.lessons.experience_collector.evaluation import evaluate
from vagus.plugins.lessons.experience_collector.folder import FOLDER
from vagus.plugins.lessons.experience_collector.proposal import Proposal, read_proposal
from vagus.plugins.lessons.experience_collector.repeats import relate
from vagus.plugins.lessons.experience_collector.staging import FILE

BY_HAND = """\ufeff# 重试只放在一层\r
\r
## 触发条件（When to load）\r
- 下游服务超时\r
\r
## 关联指针（Pointers）\r
- `src\\retry.py`：重试入口\r
\r
## Decision Shape（判断结构）\r
- **Decision being made**：重试只放在最外层\r
"""


def start(root, semantic=False):
    return start_in_thread(
        root, plugins=["experience_collector", "agent_logs"], settings={"experience_collector": {"semantic": semantic}}
    )


@pytest.fixture
def kernel(tmp_path):
    with start(tmp_path) as kernel:
        yield kernel


def staged(kernel):
    return json.loads((kernel.root / FILE).read_bytes())


def learn(kernel, text, **options):
    return kernel.ask(AcceptLessons(kernel.ask(CollectLessons(text)).ids, **options)).accepted[0]


def recalled(kernel, *text, **cues):
    return [lesson.id for lesson in kernel.ask(RecallLessons(*text, **cues)).lessons]


def test_every_sample_reply_yields_its_count(kernel):
    for sample in samples("given/parse.jsonl"):
        assert kernel.ask(CollectLessons(sample["reply"])).found == sample["expect"], sample


@pytest.mark.parametrize("name", ["given", "second"])
def test_evaluation_tells_judgments_from_junk(name):
    verdicts = [
        (one["label"], evaluate(read_proposal(one["candidate"])).filter_reason)
        for one in samples(f"{name}/evaluate.jsonl")
    ]
    assert sum((label == "keep") == (reason is None) for label, reason in verdicts) >= 0.85 * len(verdicts)
    assert sum(label == "keep" and reason is not None for label, reason in verdicts) <= 1


@pytest.mark.parametrize(
    ("name", "semantic", "asked", "unasked"),
    [("given", True, 27, 15), ("second", True, 27, 15), ("given", False, 18, 0)],
)
def test_recall_finds_the_lesson_and_unasked_stays_silent(tmp_path, name, semantic, asked, unasked):
    if semantic:
        need_model()
    with start(tmp_path, semantic) as kernel:
        ids = {
            one["id"]: learn(kernel, comment(one["candidate"])).id
            for one in samples(f"{name}/evaluate.jsonl")
            if one["label"] == "keep"
        }
        prompts = [(ids.get(one["expect"]), one["query"]) for one in samples(f"{name}/recall.jsonl")]
        assert sum(lesson in recalled(kernel, text) for lesson, text in prompts) >= asked
        assert sum(lesson in recalled(kernel, text, unasked=True) for lesson, text in prompts) >= unasked
        assert sum(not recalled(kernel, text, unasked=True) for lesson, text in prompts if not lesson) >= 27


@pytest.mark.parametrize(
    ("first", "second", "relation"),
    [
        ("Use a bounded queue for the worker pool", "use  bounded queues for worker pools.", "same"),
        ("订单号在前端一律当作字符串处理", "订单号在前端一律当作字符串来处理。", "same"),
        ("Retry the payment call", "Do not retry the payment call", "contradicts"),
        ("Use polling instead of websockets", "Use websockets instead of polling", "contradicts"),
        ("Validate the order before saving it", "Validate the order after saving it", "contradicts"),
        ("对支付请求做重试", "不要对支付请求做重试", "contradicts"),
        ("Set the gateway timeout to 5 seconds", "Set the gateway timeout to 30 seconds", "repeats"),
        ("Cache prices in memory", "Sign every webhook", None),
    ],
)
def test_a_repeat_is_told_from_a_correction(first, second, relation):
    assert relate(Proposal(second, trigger="paying"), Proposal(first, trigger="paying")) == relation


def test_the_staging_file_is_merged_with_what_others_did_to_it(kernel):
    kernel.ask(CollectLessons(comment(mine=1, notes="token=ghp_" + "a1B2" * 9)))
    [entry] = staged(kernel)["candidates"]
    assert (
        entry["mine"] == 1
        and "ghp_" not in entry["notes"]
        and {"timestamp", "source", "evaluation", "summary"} <= entry.keys()
    )
    write_files(
        kernel.root,
        {FILE: json.dumps({"asked": True, "theirs": 1, "candidates": [{"decision": "Theirs"}]}).encode("utf-16")},
    )
    got = kernel.ask(
        CollectLessons(comment() + comment(decision="Keep prices in whole cents") + comment(decision="..."))
    )
    assert (got.found, got.staged, got.filtered, got.duplicates) == (3, 1, 1, 1)
    assert (staged(kernel)["asked"], staged(kernel)["theirs"]) == (False, 1)
    assert [one["decision"] for one in staged(kernel)["candidates"]] == ["Theirs", "Keep prices in whole cents"]
    assert kernel.ask(ListLessons(filtered=True)).candidates[-1].evaluation.filter_reason

    write_files(kernel.root, {FILE: "{broken"})
    assert "cannot be parsed" in kernel.ask(ListLessons()).problems[0]
    kernel.ask(CollectLessons(comment(decision="Sign every webhook")))
    assert [file.read_text() for file in (kernel.root / FILE).parent.glob("*unreadable*")] == ["{broken"]


def test_50_concurrent_collects_with_another_editor_lose_and_repeat_nothing(daemon):
    def collect(number):
        return daemon.ask("lessons.collect", text=comment(decision=f"Shard table {number % 40} by tenant"))["staged"]

    with ThreadPoolExecutor(10) as pool:
        for round_ in range(5):
            list(pool.map(collect, range(10 * round_, 10 * round_ + 10)))
            document = daemon.read_json(FILE)
            document["candidates"].append({"decision": f"Foreign {round_}"})
            daemon.write({FILE: json.dumps(document)})
    decisions = [one["decision"] for one in daemon.read_json(FILE)["candidates"]]
    assert len(decisions) == len(set(decisions)) == 45


def test_accepting_merging_and_contradicting(kernel):
    tricky = "a | b <script>\n## Pointers\n- `evil.py`"
    first = learn(
        kernel, comment(decision="Retry the payment call", solution=tricky, error="Gateway said: try later (503)")
    )
    [lesson] = kernel.ask(ListLessons()).lessons
    assert (lesson.solution, lesson.pointers, lesson.stale) == (tricky, ("src/cart.ts",), True)
    assert (
        recalled(kernel, files=("src/cart.ts",))
        == recalled(kernel, error="Error: Gateway said: try later (502)", unasked=True)
        == [first.id]
    )
    assert not recalled(kernel, files=("lib/src/cart.ts", "src/cart.tsx", "evil.py"))

    assert learn(kernel, comment(decision="Retry the payment request", pointers=["src/pay.ts"]), merge=True).merged
    assert recalled(kernel, files=("src/pay.ts",)) == [first.id]

    second = learn(kernel, comment(decision="Never retry the payment call"))
    lessons = {one.id: one for one in kernel.ask(ListLessons()).lessons}
    assert (lessons[first.id].replaced_by, lessons[second.id].replaces) == ((second.id,), (first.id,))
    assert recalled(kernel, "retry the payment") == [second.id] and not staged(kernel)["candidates"]
    rows = (kernel.root / FOLDER / "INDEX.md").read_text().splitlines()[-2:]
    assert "| deprecated |" in rows[0] and "| active |" in rows[1]


def test_what_was_rejected_or_pulled_in_is_not_staged_again(kernel):
    kernel.ask(RejectLessons(kernel.ask(CollectLessons(comment())).ids))
    write_files(kernel.root, {f"{FOLDER}/retry.md": BY_HAND})
    assert kernel.ask(CollectLessons(comment() + comment(decision="重试只放在最外层"))).duplicates == 2
    assert recalled(kernel, files=("src/retry.py",)) == recalled(kernel, "下游超时了怎么办") == ["retry"]
    write_files(
        kernel.root,
        {f"{FOLDER}/INDEX.md": "| Tag | Status | File |\r\n|--|--|--|\r\n| x | Deprecated | `a\\retry.md` |\r\n"},
    )
    assert not recalled(kernel, files=("src/retry.py",))
    with pytest.raises(Refused, match="No waiting candidate"):
        kernel.ask(AcceptLessons(("nothing",)))


def test_only_the_agents_own_replies_in_this_project_count(kernel, home):
    def said(decision, **where):
        return response(decision, content=[{"type": "text", "text": comment(decision=decision)}], **where)

    here = {"cwd": str(kernel.root)}
    others = [
        claude("user", comment(decision="From a prompt"), **here),
        *tool_call("t", output=comment(decision="From a tool"), **here),
    ]
    logs = {
        "a": jsonl(*others, said("Keep prices in whole cents", **here)),
        "b": jsonl(said("Sign every webhook", cwd=f"{kernel.root}2")),
    }
    write_files(home, {f".claude/projects/p/{name}.jsonl": content for name, content in logs.items()})
    commit(kernel.root, {})
    kernel.publish(FileEdited("claude", "c", "src/cart.ts", 0))
    kernel.publish(AgentReplied("claude", "c", comment(), 0))
    from_hook, from_log = kernel.ask(ListLessons()).candidates
    assert from_log.decision == "Keep prices in whole cents"
    assert (from_hook.context.branch, from_hook.context.edited_files) == ("main", ("src/cart.ts",))


def test_the_daemon_stages_from_a_growing_log_and_review_goes_through_them(daemon, home):
    texts = [comment(), comment(decision="Sign every webhook"), comment(decision="Keep prices in whole cents")]
    lines = [response(text, content=[{"type": "text", "text": text}], cwd=os.fspath(daemon.root)) for text in texts]
    write_files(home, {".claude/projects/p/a.jsonl": jsonl(*lines)})
    eventually(lambda: daemon.read_json(FILE))
    daemon.run("lessons", "review", stdin="a\nr\ns\n")
    listed = daemon.json("lessons", "list")
    assert ([one["decision"] for one in listed["lessons"]], len(listed["candidates"])) == ([EMPTY_CART["decision"]], 1)
    assert daemon.json("lessons", "recall", "--file", "src/cart.ts")["lessons"][0].keys() >= {
        "id",
        "decision",
        "file",
        "score",
    }
    assert daemon.json("lessons", "collect", "-", stdin=texts[1])["duplicates"] == 1


def lesson_files(kernel):
    return {file.name: file.read_bytes() for file in (kernel.root / FOLDER).glob("*")}


@pytest.mark.parametrize(
    ("decision", "merge"),
    [("Sign every webhook", False), ("Retry the payment request", True), ("Never retry the payment call", False)],
    ids=["new", "merged", "correction"],
)
def test_an_acceptance_is_undone_byte_for_byte(kernel, decision, merge):
    first = learn(kernel, comment(decision="Retry the payment call"))
    before = lesson_files(kernel)
    second = learn(kernel, comment(decision=decision, pointers=["src/pay.ts"]), merge=merge)
    assert second.merged == merge and lesson_files(kernel) != before
    kernel.ask(RestoreLessons((second.candidate,)))
    listing = kernel.ask(ListLessons())
    assert lesson_files(kernel) == before
    assert [one.id for one in listing.candidates] == [second.candidate]
    assert [(one.id, one.status) for one in listing.lessons] == [(first.id, "active")]


def test_an_acceptance_whose_file_was_edited_is_not_undone(kernel):
    accepted = learn(kernel, comment())
    with (kernel.root / accepted.file).open("a") as file:
        file.write("Added by hand.\n")
    before = lesson_files(kernel)
    with pytest.raises(Refused, match="has changed since"):
        kernel.ask(RestoreLessons((accepted.candidate,)))
    assert lesson_files(kernel) == before and not kernel.ask(ListLessons()).candidates
