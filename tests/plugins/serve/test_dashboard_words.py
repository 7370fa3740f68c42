"""The dashboard's Chinese keeps up with the page's words, and with the codes that the daemon sends."""

import ast
import re
from collections import Counter, defaultdict
from pathlib import Path

import vagus
from vagus.plugins.serve.dashboard.actor import SITE

SOURCE = Path(vagus.__file__).parent
_QUOTED = r'"((?:[^"\\]|\\.)*)"'


def chinese(table):
    """The entries of `WORDS` or `SENTENCES`, from all files."""
    texts = (file.read_text("utf-8") for file in SITE.glob("chinese/*.js"))
    bodies = "\n".join(text.partition(f"const {table} = {{")[2].partition("\n};")[0] for text in texts)
    found = re.findall(rf"(?m)^  (?:{_QUOTED}|(\w+)):\s+{_QUOTED}", bodies)
    return [(quoted or bare, words) for quoted, bare, words in found]


def english_by_code():
    files = [file for package in ("bus", "kernel", "plugins") for file in (SOURCE / package).resolve().rglob("*.py")]
    texts = [text for file in files if "vagus.bus.topics.sentences" in (text := file.read_text("utf-8"))]
    english = defaultdict(set)
    for call in (node for text in texts for node in ast.walk(ast.parse(text))):
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") == "say":
            code, template = (ast.literal_eval(one) for one in call.args[:2])
            english[code].add(template)
    return english


def places_in(template):
    return set(re.findall(r"\{\d\}", template))


def test_every_text_that_a_view_translates_has_its_chinese():
    scripts = "".join(file.read_text("utf-8") for file in SITE.glob("*.js"))
    used = re.findall(rf"\b(?:t|card|part|titled|empty|advice|words|figures|listed)\(\s*{_QUOTED}", scripts)
    assert len(used) > 100 and set(used) - dict(chinese("WORDS")).keys() == {"#", "p50", "p95"}


def test_nothing_is_translated_twice():
    keys = Counter(key for table in ("WORDS", "SENTENCES") for key, _ in chinese(table))
    assert [key for key, count in keys.items() if count > 1] == []


def test_every_code_has_its_chinese_with_the_same_values():
    english = {code: set().union(*map(places_in, templates)) for code, templates in english_by_code().items()}
    assert english == {code: places_in(words) for code, words in chinese("SENTENCES")}
