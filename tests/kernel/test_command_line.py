"""The kernel's commands, run in this process."""

import json
import logging

import pytest
from click.testing import CliRunner

import vagus.codec
from tests.support.daemons import run_only
from tests.support.plugins import install
from vagus import Client, Refused, Sheet, read_input
from vagus.kernel.cli import event_commands, progress, shortcut
from vagus.kernel.cli.main import cli
from vagus.kernel.daemon.address import Address, is_older
from vagus.kernel.daemon.logs import HarmlessFormatter
from vagus.kernel.daemon.process import Launch, _wanted_port, read_token

SHOP = """
from typing import Annotated
import msgspec
class Line(Value):
    item: str
    cents: int
class Bill(Value):
    lines: list[Line]
    asked: dict
class Total(Query[Bill]):
    '''Add it up.'''
    topic = "cli_shop.total"
    currency: Annotated[str, msgspec.Meta(description="Such as EUR")]
    top_n: int | None = None
    rate: float = 1.5
    taxed: bool = True
    codes: tuple[int, ...] = ()
class Main(Actor):
    @answers(Total)
    def total(self, query):
        return Bill([Line("tea", 1200), Line("b", 5)], msgspec.structs.asdict(query))
"""


@pytest.fixture
def run(project, monkeypatch):
    monkeypatch.chdir(project.root)

    def invoke(*words, **options):
        return CliRunner().invoke(cli, list(words), catch_exceptions=False, **options)

    return invoke


def test_a_querys_fields_are_flags_and_its_answer_a_table(run, tmp_path, monkeypatch):
    install(tmp_path / "site", "cli_shop", SHOP, 'answers = ["cli_shop.total"]')
    monkeypatch.syspath_prepend(tmp_path / "site")
    flags = ["--currency", "10", "--top-n", "3", "--no-taxed", "--codes", "1", "--codes", "2", "--json", '{"rate": 2}']
    asked = json.loads(run("cli_shop.total", *flags, "--format", "JSON").stdout)["asked"]
    assert asked == {"currency": "10", "top_n": 3, "rate": 2, "taxed": False, "codes": [1, 2]}
    table = run("cli_shop.total", "--currency", "EUR").stdout.splitlines()
    assert [table[0], *table[2:4]] == ["item  cents", "tea   1,200", "b         5"]
    assert table[4] == 'asked: {"currency":"EUR","top_n":null,"rate":1.5,"taxed":true,"codes":[]}'
    described = " ".join(run("cli_shop.total", "--help").stdout.split())
    assert "Add it up." in described and "Such as EUR [required] --top-n TEXT --rate TEXT [default: 1.5]" in described
    with pytest.raises(Refused, match="top_n"):
        run("cli_shop.total", "--currency", "EUR", "--top-n", "many")
    assert "cli_shop.total" in run("--help").stdout and "incidents.list" not in run("--help").stdout


def test_records_too_wide_for_a_table_are_listed_one_below_the_other(run, tmp_path, monkeypatch):
    install(tmp_path / "site", "cli_shop", SHOP, 'answers = ["cli_shop.total"]')
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("COLUMNS", "10")
    shown = run("cli_shop.total", "--currency", "EUR").stdout
    assert shown.startswith("item: tea\ncents: 1200\n\nitem: b\ncents: 5\n")


def test_a_misspelt_command_gets_the_nearest(run):
    assert "Did you mean status?" in run("staus").stderr


def test_without_a_daemon_commands_say_so(run, project):
    assert "is not running" in run("status").stdout
    assert json.loads(run("stop", "--format", "json").stdout) == {"running": False, "stopped": False}
    assert "it is not running" in run("plugins", "dead-letters").stdout
    assert json.loads(run("token", "--format", "json").stdout)["token"] == run("token").stdout.strip()
    with pytest.raises(Refused, match="is not running"):
        run("tail")
    with pytest.raises(Refused, match="is not a folder"):
        run("--project-root", "missing", "status")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("9x", "cannot name"),
        ("x" * 51, "cannot name"),
        ("json", "already"),
        ("click", "already"),
        ("code-index", "already"),
    ],
)
def test_a_new_plugin_needs_a_name_of_its_own(run, name, cause):
    with pytest.raises(Refused, match=cause):
        run("plugins", "new", name)


def test_no_control_character_in_vagus_toml_reaches_the_terminal_or_the_log(project, monkeypatch):
    run_only(monkeypatch)
    odd = r"\u001b]0;x\u0007\u009b2J"
    project.write({"vagus.toml": f'name = "{odd}"\n"{odd}" = 1\n[http_server]\n"{odd}" = 1\n'})
    done = project.run("status", "--format", "json")
    assert json.loads(done.stdout)["name"] == "\x1b]0;x\x07\x9b2J" and "is not a setting" in done.stderr
    line = HarmlessFormatter().format(logging.makeLogRecord({"msg": "\x1b[2J\n\x9b"}))
    assert not set("\x1b\x07\x9b") & set(done.stdout + done.stderr + line)


def test_a_table_aligns_figures_keeps_indents_and_shows_text_as_text():
    sheet = Sheet(30, styled=False)
    rows = [("[bold]a\x1b", 1200, None), ("b\n  one two three four five", 5, True)]
    sheet.table(["name", ">n", "=\x1b"], rows, total=["all", 1205, ""])
    sheet.warn(["x\x1b"])
    lines = [line.rstrip() for line in sheet.out.getvalue().splitlines() if line.strip("─ ")]
    assert lines == [
        "name                   n  \ufffd",
        "[bold]a\ufffd           1,200  -",
        "b                      5  True",
        "  one two three",
        "  four five",
        "all                1,205",
    ]
    assert sheet.err.getvalue() == "note: x\ufffd\n"


def test_paths_are_taken_from_the_working_folder_and_given_from_the_root(project, monkeypatch):
    project.write({"src/a.py": "", "top.py": ""})
    monkeypatch.chdir(project.root / "src")
    typed = ["a.py", "../top.py", "top.py", "new.py", ".", "/elsewhere/x.py"]
    assert list(map(Client(str(project.root)).path, typed)) == [
        "src/a.py",
        "top.py",
        "top.py",
        "src/new.py",
        "src",
        "/elsewhere/x.py",
    ]


def test_input_is_read_up_to_its_limit(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * (2**20 + 1))
    assert len(read_input(str(tmp_path / "big"), 2**20 + 1)) == 2**20 + 1
    with pytest.raises(Refused, match="big is over the limit of 1 MB"):
        read_input(str(tmp_path / "big"), 2**20)
    with pytest.raises(Refused, match="cannot be read"):
        read_input(str(tmp_path / "missing"), 1)


def test_many_events_are_published_in_batches(monkeypatch):
    monkeypatch.setattr(event_commands, "BATCH_BYTES", 60)
    envelopes = [vagus.codec.as_envelope({"topic": f"a.b{number}"}) for number in range(5)]
    batches = [[one["topic"] for one in json.loads(batch)] for batch in event_commands._batches(envelopes)]
    assert batches == [["a.b0", "a.b1"], ["a.b2", "a.b3"], ["a.b4"]]


def test_without_a_terminal_progress_is_a_line_now_and_then(monkeypatch, capsys):
    now = [100.0]
    monkeypatch.setattr(progress, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    with progress.ProgressDisplay() as display:
        for now[0], done, total in [(102, 1, 10), (103, 5, 10), (105, 6, 10), (106, 7, 0)]:
            display.show("Reading\x1b", done, total)
    now[0] = 200
    display.show("Too late", 1, 2)
    assert capsys.readouterr().err == "Reading\ufffd: 50%\nReading\ufffd...\n"


def test_a_shortcut_passes_the_flags_on_as_fields_and_leaves_the_unusual_to_the_real_command_line(monkeypatch):
    asked = []

    def post(path, body, timeout):
        asked.append((path, json.loads(body)))
        return "bad" not in asked[-1][1], b'{\n"out": "table", "err": "note"\n}'

    address = Address(1, 1, vagus.__version__, "t", {"usage:json": "usage.report", "usage:text": "usage.draw"})
    monkeypatch.setattr(address, "post", post)
    monkeypatch.setattr(shortcut, "find_daemon", lambda state: address)
    monkeypatch.setenv("COLUMNS", "61")
    assert shortcut._ask_at_once(["usage", "--by", "模型"]) == (b"table", b"note")
    assert shortcut._ask_at_once(["usage", "--format", "json"])[0].endswith(b"}\n")
    assert asked == [
        ("/api/usage.draw?indent", {"by": "模型", "columns": 61, "styled": False}),
        ("/api/usage.report?indent", {}),
    ]
    assert shortcut._ask_at_once(["usage", "import", "x"]) is shortcut._ask_at_once(["usage", "--columns", "1"]) is None
    with pytest.raises(ValueError):
        shortcut._ask_at_once(["usage", "--bad", "1"])
    address.version = "0.0.1"
    assert shortcut._ask_at_once(["usage"]) is None


def test_versions_compare_as_numbers():
    assert [is_older(version, "0.10.0") for version in ("0.9.9", "0.10.0", "0.10.1", "0.x")] == [
        True,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("flag", "setting", "variable", "automatic", "port"),
    [
        (0, 2, "3", False, 0),
        (None, 0, "3", False, 0),
        (None, None, "65535", False, 65535),
        (None, None, "3", True, 4100),
        (None, None, " ", False, 4100),
    ],
)
def test_the_port_is_the_flag_then_the_setting_then_the_variable(monkeypatch, flag, setting, variable, automatic, port):
    monkeypatch.setenv("PORT", variable)
    assert _wanted_port(Launch(None, True, flag, automatic, False), setting) == port


@pytest.mark.parametrize("variable", ["65536", "http"])
def test_a_port_variable_that_is_no_port_is_refused(monkeypatch, variable):
    monkeypatch.setenv("PORT", variable)
    with pytest.raises(Refused, match="PORT must be a number"):
        _wanted_port(Launch(None, True, None, False, False), None)


@pytest.mark.parametrize(("stored", "is_kept"), [("a" * 32, True), ("a" * 31, False), ("a b" * 20, False)])
def test_a_token_that_is_weak_or_damaged_is_made_anew(tmp_path, stored, is_kept):
    (tmp_path / "token").write_text(stored)
    token = read_token(tmp_path)
    assert (token == stored) == is_kept and read_token(tmp_path) == token and len(token) >= 32
