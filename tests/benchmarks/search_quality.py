"""How often search has a right file in its top 10. Arguments: hono, trio or vite; its repository; a provider."""

import sys
from pathlib import Path

import vagus
from tests.benchmarks.measuring import scratch
from vagus.bus.topics.index import SearchCode

name, root, provider = sys.argv[1:]
lines = (Path(__file__).with_name("search_questions") / f"{name}.tsv").read_text("utf-8").splitlines()
questions = [line.split("\t") for line in lines if not line.startswith("#")]
settings = {"code_index": {"provider": provider}}
with scratch(), vagus.start_in_thread(root, plugins=["code_index", "boundary_detector"], settings=settings) as kernel:
    missed = [
        question
        for question, right in questions
        if not {hit.file for hit in kernel.ask(SearchCode(question)).candidates} & set(right.split())
    ]
print(f"{name}, {provider}: {len(questions) - len(missed)} of {len(questions)}", *missed, sep="\n  missed: ")
