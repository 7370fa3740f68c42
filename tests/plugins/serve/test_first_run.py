"""`vagus init` from the written files to the verdict. tests/real_apps has the same with a browser and a login."""

import os
import signal
import subprocess

import pytest

from tests.support.agents import Agent
from tests.support.checked_library import SPELLING
from tests.support.person import CTRL_C, CTRL_D, typing
from tests.support.project import PROGRAMS, commit
from vagus import Sheet
from vagus.bus.topics.check import CheckResult, Verdict
from vagus.bus.topics.logins import LoginStatus
from vagus.bus.topics.probes import ToolCheck
from vagus.plugins.check.app_check.check_results import NOT_YET, UNTOUCHED
from vagus.plugins.serve.setup import drafts
from vagus.plugins.serve.setup.first_verdict import FirstVerdict, show_coverage
from vagus.plugins.toolkit.trust.record import read_trusted

INIT = ("init", "--agent", "claude")
TRUST = "their numbers: "
FILES = {
    "vagus.toml": f'[app_check]\nbudget_seconds = 120\n[project_checks.commands]\nspelling = "{SPELLING}"\nb = "true"',
    "words.py": 'GREETING = "the word"\n',
}

in_a_terminal = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")


@in_a_terminal
def test_a_library_gets_a_verdict_hears_nothing_of_servers_and_is_guarded_from_then_on(project):
    commit(project.root, FILES)
    with typing(project, *INIT) as person:
        person.answer(TRUST, "1")
        screen = person.finish()
    covered, more = screen.partition("\nCovered\n")[2].split("To cover more")
    assert covered.strip() == f"spelling: `{SPELLING}` passes"
    assert "`vagus trust`" in more and screen.splitlines()[-1].startswith("ok: ")
    assert not any(word in screen for word in ("server", "<script", "login", "forms"))

    agent = Agent(project, "claude")
    agent.hook("UserPromptSubmit", prompt="Go on")
    agent.edit("words.py", "the word", "teh word")
    assert "spelling" in agent.stop()


def test_a_library_with_no_checks_hears_nothing_of_servers_either(project):
    commit(project.root, {"words.py": ""})
    said = project.run(*INIT, "--check").stdout
    assert said.endswith("unchecked: there is no check that vagus can run here yet.\n")
    assert "[project_checks] commands" in said and "server" not in said
    assert project.json(*INIT, "--check")["verdict"]["verdict"] == "unchecked"


@pytest.mark.skipif(os.name != "posix", reason="closes a descriptor in sh")
@pytest.mark.parametrize("redirection", ["", "<&-"])
def test_with_no_terminal_it_asks_nothing_and_starts_nothing(project, redirection):
    commit(project.root, FILES)
    never_ends, writer = os.pipe()
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", PROGRAMS / "vagus", *INIT]
    said = subprocess.check_output(command, cwd=project.root, stdin=never_ends, text=True, timeout=150)
    os.close(never_ends)
    os.close(writer)
    assert "`vagus trust`" in said and said.splitlines()[-1].startswith("unchecked: init ran no check")
    assert "<script" not in said and project.address() is None and not read_trusted(project.root)


@in_a_terminal
@pytest.mark.parametrize("key", [CTRL_C, CTRL_D])
def test_leaving_at_the_question_trusts_nothing_and_keeps_the_hooks(project, key):
    commit(project.root, FILES)
    with typing(project, *INIT) as person:
        person.answer(TRUST, key)
        assert "`vagus init` goes on from here" in person.finish(130)
    assert Agent(project, "claude").command and not read_trusted(project.root) and project.address() is None


@in_a_terminal
def test_a_long_check_shows_its_time_and_after_ctrl_c_init_goes_on(project, tmp_path):
    gate = tmp_path / "gate"
    commit(project.root, {"vagus.toml": f'[project_checks.commands]\nslow = "until [ -e {gate} ]; do sleep .1; done"'})
    with typing(project, *INIT) as person:
        person.answer(TRUST, "y")
        person.answer("0:00:01", CTRL_C)
        assert "`vagus stop` ends it" in person.finish(130)
    gate.touch()
    with typing(project, *INIT) as person:
        screen = person.finish()
    assert TRUST not in screen and screen.splitlines()[-1].startswith("ok: ")


def test_ctrl_c_waits_until_every_file_is_written(tmp_path, monkeypatch):
    def write_under_ctrl_c(*arguments):
        signal.raise_signal(signal.SIGINT)
        write(*arguments)

    write, planned = drafts.replace_file, drafts.Drafts(tmp_path, tmp_path / "state", lambda *_: None)
    monkeypatch.setattr(drafts, "replace_file", write_under_ctrl_c)
    for name in ("one", "two"):
        planned.change(name, lambda text, newline: "ours")
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            planned.apply(is_undo=False)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert (tmp_path / "one").read_text() == (tmp_path / "two").read_text() == "ours"


@pytest.mark.parametrize(
    ("verdict", "reason", "old", "said"),
    [
        ("ok", "", 2, "has 2 failures already"),
        ("unchecked", NOT_YET.text, 0, "runs after an edit"),
        ("unchecked", UNTOUCHED.text, 0, "runs after an edit"),
        ("unchecked", "it crashed", 0, "gave no result: it crashed"),
    ],
)
def test_a_check_is_said_to_pass_only_if_it_did(verdict, reason, old, said):
    checks, results = (ToolCheck("tests", "t", "test"),), (CheckResult("tests", "t", verdict, reason=reason, old=old),)
    sheet = Sheet(120, styled=False)
    show_coverage(sheet, FirstVerdict(Verdict("ok"), False, LoginStatus(), checks, results, ()))
    assert f"tests: `t` {said}" in sheet.out.getvalue()


def test_with_the_check_switched_off_that_is_the_verdict(project):
    project.write({"vagus.toml": "[app_check]\nenabled = false\n"})
    assert "unchecked: the check is switched off" in project.run(*INIT, "--check").stdout
    assert "does not go with" in project.run(*INIT, "--check", "--dry-run", status=1).stderr
