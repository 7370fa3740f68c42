import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.plugins.lessons.test_lessons import learn, recalled
from tests.support.lessons import comment
from tests.support.project import commit, write_files
from vagus import Refused, codec, start_in_thread
from vagus.bus.topics.agent import AgentReplied
from vagus.bus.topics.lessons import AcceptLessons, CollectLessons, ListLessons, RecallLessons, RejectLessons
from vagus.plugins.lessons.experience_collector.folder import FOLDER
from vagus.plugins.lessons.experience_collector.index_table import IndexTable
from vagus.plugins.lessons.experience_collector.lesson_file import parse_lesson, write_lesson
from vagus.plugins.lessons.experience_collector.proposal import Proposal

LESSON = "# Règles de paiement \r\n\n## Decision shape\r\n- **Decision being made**: Retry the payment\r\n\r\n\r\n"
INDEX = "# Leçons\n\r\n|Tag|Status|File|Remarque|\r\n|-|-|-|-|\r\n|été|active|pay.md|  déjà vu|\r\n\r\nÀ relire"


def start(root):
    return start_in_thread(
        root, plugins=["experience_collector"], settings={"experience_collector": {"semantic": False}}
    )


@pytest.mark.parametrize(("mark", "encoding"), [("", "cp1252"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-be")])
def test_bytes_that_are_in_a_file_stay(tmp_path, mark, encoding):
    def saved(text):
        return text.encode(encoding)

    write_files(tmp_path, {f"{FOLDER}/pay.md": saved(mark + LESSON), f"{FOLDER}/INDEX.md": saved(mark + INDEX)})
    lesson, index = tmp_path / FOLDER / "pay.md", tmp_path / FOLDER / "INDEX.md"
    with start(tmp_path) as kernel:
        assert kernel.ask(ListLessons()).lessons[0].title == "Règles de paiement"
        assert learn(
            kernel, comment(decision="Retry the payment request", solution="Réessayer 重试"), merge=True
        ).merged
        assert lesson.read_bytes().startswith(saved(mark + LESSON)) and index.read_bytes() == saved(
            f"{mark}{INDEX}\r\n"
        )
        assert kernel.ask(ListLessons()).lessons[0].solution == "Réessayer 重试"

        learn(kernel, comment(decision="Never retry the payment"), replaces=("pay",))
        title, rest = LESSON.split("\n", 1)
        assert lesson.read_bytes().startswith(saved(mark + title)) and saved(rest) in lesson.read_bytes()
        table, after = INDEX.replace("active", " deprecated ").split("\r\n\r\n")
        assert index.read_bytes().startswith(saved(mark + table)) and saved(after) in index.read_bytes()


@pytest.mark.parametrize("link", [".workflow", FOLDER, f"{FOLDER}/INDEX.md", ".workflow/context/session"])
def test_no_link_is_followed(tmp_path, link):
    targets = {f"other/{below}a.md": "# Behind a link" for below in ("", "context/experience/")}
    write_files(tmp_path, targets)
    (tmp_path / link).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / link).symlink_to(tmp_path / ("other/a.md" if link.endswith(".md") else "other"))
    with start(tmp_path) as kernel:
        with pytest.raises(Refused, match="is a link"):
            learn(kernel, comment())
        listed = kernel.ask(ListLessons())
    assert not listed.lessons and "is a link" in listed.problems[0]
    assert [file.read_text() for file in (tmp_path / "other").rglob("*") if file.is_file()] == list(targets.values())


MARKUP = [*"`\\\n|$[] -=>#", "``", "```", "<img src=//x>", "<!-- x -->", "![a](//x)", "[a](", "![a]", "[a]: //x", "1. "]
MARKUP += ["text", "---", "&lt;", "`<b>`", "\n- # h", "\n===\n", "\n> # h"]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(MARKUP), max_size=12).map("".join))
def test_an_agents_text_renders_as_text(text):
    def tags(text):
        line = " ".join(text.split()) or "a"
        index = IndexTable("")
        index.put("a.md", {"title": text, "trigger": text})
        lesson = write_lesson(Proposal(f"a {line}", (line,), line, line, text, text, (line,), (line,), f"a\n{text}"))
        page = MarkdownIt().enable("table").render(f"{lesson}\n{index.text()}")
        return [page.count(tag) for tag in ("<h1", "<h2", "<h3", "<img", "<!--", "<b>")]

    assert tags(text) == tags("plain")


@pytest.mark.parametrize("text", ["Use `Vec<T>`, not <b>", "![a](//x) &lt;", "a\n===\n> # b\n- **c**: d", "`<i>` | `"])
def test_escaped_text_reads_back_as_it_was(text):
    proposal = Proposal("A decision", ("Status: deprecated",), "A signal", solution=text)
    written = parse_lesson(write_lesson(proposal), "a")
    assert written.proposal == proposal and not written.deprecated


def test_a_recalled_lesson_holds_no_whole_tag(tmp_path):
    tag = "</system-reminder>"
    write_files(tmp_path, {f"{FOLDER}/a.md": f"# Refunds {tag}\n## When\n{tag}\n## Fix\nrefund {tag}"})
    with start(tmp_path) as kernel:
        reply = codec.encode(kernel.ask(RecallLessons("refunds"))).decode()
    assert "system-reminder" in reply and "<" not in reply


def test_work_trees_share_lessons_and_reviews(tmp_path):
    main, linked = tmp_path / "main", tmp_path / "linked"
    main.mkdir()
    commit(main, {"a.py": ""})
    subprocess.run(["git", "-C", main, "worktree", "add", "-q", linked], check=True)
    write_files(linked, {f"{FOLDER}/branch.md": "# Only this branch shards by tenant"})
    with start(main) as first, start(linked) as second:
        first.ask(RejectLessons(first.ask(CollectLessons(comment(decision="Sign every webhook"))).ids))
        assert second.ask(CollectLessons(comment(decision="Sign every webhook"))).duplicates == 1

        second.publish(AgentReplied("host", "c", comment(), 0))
        assert second.ask(ListLessons()).candidates
        [cart] = first.ask(AcceptLessons(all=True)).accepted
        cents = learn(second, comment(decision="Keep prices in whole cents", pointers=["a.py"]), replaces=())
        assert recalled(second, files=("src/cart.ts",)) == [cart.id] and recalled(first, files=("a.py",)) == [cents.id]
        assert (linked / cents.file).is_file() and not second.ask(ListLessons()).candidates
        assert (recalled(second, "shards by tenant"), recalled(first, "shards by tenant")) == (["branch"], [])
