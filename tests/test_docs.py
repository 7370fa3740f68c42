import re
import shlex
import subprocess
import sys

import click
import pytest

from tests.support.reference import DOCS, PAGES
from vagus.kernel.cli.main import cli
from vagus.kernel.loading.toml_files import parse_toml

MANUAL = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in MANUAL
        for number, code in enumerate(re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text("utf-8")))
    ]


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (DOCS / name).read_text("utf-8") == PAGES[name](), "run `make reference`"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code, tmp_path):
    (tmp_path / "test_example.py").write_text(code, "utf-8")
    runner = ["-m", "pytest", "-q", "-o", "trio_mode=true"] if "def test_" in code else []
    done = subprocess.run([sys.executable, *runner, "test_example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_settings_shown_are_all_known(project, home):
    shown = [block.values[0] for block in blocks("toml") if "api" not in parse_toml(block.values[0])]
    (home / "vagus").mkdir(exist_ok=True)
    for text in shown:
        (home / "vagus/vagus.toml").write_text(text, "utf-8")
        done = project.run("plugins", "list", "--format", "json")
        assert "not a setting" not in done.stdout + done.stderr and '"failed": 0' in done.stdout, text
        assert '"state": "failed"' not in done.stdout, text


def test_the_commands_and_flags_shown_exist():
    context = click.Context(cli)
    for block in blocks("sh"):
        for line in re.findall(r"(?m)^vagus (?!my_counter)(.*)", block.values[0]):
            own_part = line.partition(" -- ")[0]  # what follows is another program's command line
            command, words = cli, shlex.split(own_part, comments=True)
            while isinstance(command, click.Group) and words and not words[0].startswith("-"):
                command = command.get_command(context, words.pop(0))
                assert command is not None, line
            known = {name for parameter in command.params for name in parameter.opts}
            assert {word for word in words if word.startswith("--")} <= known, line
