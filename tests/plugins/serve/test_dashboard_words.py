"""The dashboard's Chinese keeps up with the English that it translates."""

import ast
import re
from pathlib import Path

import vagus
from vagus.plugins.serve.dashboard.actor import SITE

SOURCE = Path(vagus.__file__).parent
_QUOTED = r'"((?:[^"\\]|\\.)*)"'
#: The daemon builds these from smaller parts.
PUT_TOGETHER = {
    "No waiting candidate has the id",
    "`vagus lessons list --filtered` shows them",
    "and 1 other file",
    "and the test passes",
    "further parts",
    "linted and type-checked",
}


def keys_of(name):
    found = re.findall(rf"(?m)^  (?:{_QUOTED}|(\w+)):", (SITE / name).read_text("utf-8"))
    return {quoted or bare for quoted, bare in found}


def test_every_text_that_a_view_translates_has_its_chinese():
    scripts = "".join(file.read_text("utf-8") for file in SITE.glob("*.js"))
    used = re.findall(rf"\b(?:t|card|part|titled|empty|advice|words|figures|listed)\(\s*{_QUOTED}", scripts)
    assert len(used) > 100 and set(used) - keys_of("chinese.js") == {"#", "p50", "p95"}


def test_every_translated_sentence_is_still_one_that_the_daemon_says():
    files = [file for package in ("bus", "kernel", "plugins") for file in (SOURCE / package).resolve().rglob("*.py")]
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_bytes())))
    said = "\n".join(node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))
    said += (SITE / "daemon.js").read_text("utf-8")
    clauses = {part.strip(" .") for key in keys_of("chinese_sentences.js") for part in re.split(r"\{\d\}|, ", key)}
    assert {clause for clause in clauses if clause not in said} == PUT_TOGETHER
