"""Recall among 100 and 10,000 lessons, and scanning replies that are full of unclosed comments."""

import random
import time

from tests.benchmarks.measuring import compare, medians, poster, scratch, serving
from tests.support.lessons import samples
from tests.support.project import write_files
from vagus.plugins.lessons.experience_collector.comments import find_comments
from vagus.plugins.lessons.experience_collector.folder import FOLDER
from vagus.plugins.lessons.experience_collector.lesson_file import write_lesson
from vagus.plugins.lessons.experience_collector.proposal import Proposal, read_proposal


def write_lessons(root, count):
    """Each mixes the fields of several samples, so that common words are as common as they can be."""
    chance = random.Random(1)
    good = [read_proposal(one["candidate"]) for one in samples("given/evaluate.jsonl") if one["label"] == "keep"]
    for number in range(count):
        fields = {
            name: getattr(chance.choice(good), name)
            for name in ("decision", "alternatives", "signal", "trigger", "solution")
        }
        write_files(
            root, {f"{FOLDER}/lesson-{number}.md": write_lesson(Proposal(**fields, pointers=(f"src/{number}.py",)))}
        )


def recalling(daemon):
    daemon.http.timeout = 900
    daemon.ask("index.manage", action="build")
    print("by meaning too:", daemon.ask("lessons.recall", text="warm up")["semantic"])
    prompts = [one["query"] for one in samples("given/recall.jsonl")]

    def recall_all():
        post = poster(daemon.port, daemon.bearer)
        for prompt in prompts:
            post("/api/lessons.recall", {"text": prompt})

    return recall_all


with scratch() as folder:
    write_lessons(folder / "few", 100)
    write_lessons(folder / "many", 10_000)
    time.sleep(2)
    with serving(folder / "few") as few, serving(folder / "many") as many:
        among_many, among_few = medians(recalling(many), recalling(few))
        compare("recall among 10,000", among_many / 60, "among 100", among_few / 60)
    for opener in ('<!-- EXP-CANDIDATE {"a": "', "<!-- EXP-CANDIDATE {\n"):
        small, large = (opener * (size // len(opener)) for size in (10**6, 10**7))
        ten, one = medians(lambda: find_comments(large), lambda: find_comments(small), rounds=3)  # noqa: B023
        compare("scanning 10 MB of unclosed comments", ten, "1 MB", one)
