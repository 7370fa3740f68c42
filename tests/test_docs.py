import json
import re
import shlex
import subprocess
import sys

import click
import msgspec
import pytest

from tests.support.reference import DOCS, PAGES
from vagus.kernel.actors.wiring import read_wiring
from vagus.kernel.cli.main import cli
from vagus.kernel.loading import discovery
from vagus.kernel.loading.loader import Loader
from vagus.kernel.loading.toml_files import parse_toml

README = DOCS.parent / "README.md"
MANUAL = [README, *sorted(DOCS.glob("*.md"))]
WRITTEN = [page for page in MANUAL if page.name not in PAGES]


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
    runner = ["-m", "pytest", "-q", "-o", "trio_mode=true", "--basetemp=temp"] if "def test_" in code else []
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


def test_the_readmes_host_and_plugin_print_what_it_says(tmp_path):
    code, printed = re.search(r"(?s)```python\n(.*?)```.*?```text\n(.*?)```", README.read_text("utf-8")).groups()
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == printed
    assert (tmp_path / ".agent-aware/alert/error.json").is_file()


def test_the_readme_leads_to_every_page():
    listed = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", README.read_text("utf-8"))
    assert sorted(listed) == sorted(page.name for page in DOCS.glob("*.md"))


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.stem)
def test_the_commands_and_flags_shown_exist(page):
    text, context = page.read_text("utf-8"), click.Context(cli)
    in_scripts = re.findall(r"(?m)^vagus (.*)", "".join(re.findall(r"(?s)```sh\n(.*?)```", text)))
    in_consoles, in_prose = re.findall(r"(?m)^\$ vagus (.*)", text), re.findall(r"`vagus ([^`]*)`", text)
    for line in (*in_scripts, *in_consoles, *in_prose):
        if line.startswith("my_counter"):  # the reader's own plugin
            continue
        own_part = line.partition(" -- ")[0]  # what follows is another program's command line
        command, words = cli, shlex.split(own_part, comments=True)
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
            assert command is not None, line
        known = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("page", WRITTEN, ids=lambda page: page.stem)
def test_the_make_targets_and_the_files_of_the_repository_that_are_named_exist(page):
    text, makefile = page.read_text("utf-8"), (README.parent / "Makefile").read_text("utf-8")
    for target in re.findall(r"(?m)(?:^|`)make ([a-z-]+)(?:`|$|  )", text):
        assert f"\n{target}:" in makefile
    for path in re.findall(r"`((?:bus|kernel|plugins|examples|tests/\w+)/[a-z_./]*)`", text):
        assert (README.parent / path).exists()


def settings_of(plugin):
    [manifest] = [found.manifest for found in discovery.find_built_in() if found.manifest.name == plugin]
    kinds = (read_wiring(actor).settings for actor in Loader().call(manifest, "vagus_actors"))
    return {field.name: field for kind in kinds if kind for field in msgspec.structs.fields(kind)}


@pytest.mark.parametrize(
    ("name", "plugin"),
    [("check.md", "app_check"), ("project-checks.md", "project_checks"), ("usage.md", "analytics_collector")],
)
def test_a_table_of_settings_has_their_names_and_defaults(name, plugin):
    section = (DOCS / name).read_text("utf-8").partition("\n## Settings\n")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"(?m)^\| `(\w+)` \| (.*?) ?\|", section))
    rows.pop("enabled", None)  # the kernel's, for every plugin
    fields = settings_of(plugin)
    assert rows and rows.keys() <= fields.keys()
    for key, shown in rows.items():
        if isinstance(fields[key].default, bool | int | float):
            assert json.loads(shown.replace(",", "")) == fields[key].default, key


def test_every_setting_is_in_the_manual():
    words = set(re.findall(r"\w+", " ".join(page.read_text("utf-8") for page in WRITTEN)))
    settings = {key for found in discovery.find_built_in() for key in settings_of(found.manifest.name)}
    assert settings - words == set()
