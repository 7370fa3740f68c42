import json
import subprocess
import sys
from pathlib import Path

import pytest

from vagus.plugins.toolkit.source.stacks import StackFrame, find_traces, parse_line, parse_stack

SAMPLES = [json.loads(line) for line in (Path(__file__).parent / "stack_lines.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample["origin"])
def test_browser_lines_give_their_position(sample):
    frame = parse_line(sample["line"])
    assert (frame and {"url": frame.url, "line": frame.line, "col": frame.column}) == sample["expect"]


@pytest.mark.parametrize(
    ("line", "frame"),
    [
        (r"  at run (C:\Program Files (x86)\店\a.js:1:2)", (r"C:\Program Files (x86)\店\a.js", 1, 2, "run")),
        ("  at async file:///srv/a.mjs:4:1 {", ("file:///srv/a.mjs", 4, 1, None)),
        ("  at Layer.handle [as next] (/srv/layer.js:9:5)", ("/srv/layer.js", 9, 5, "Layer.handle")),
        ("  at f (http://h/smile:).js:9:5)", ("http://h/smile:).js", 9, 5, "f")),
        ("  at eval (eval at f (http://h/a.js:7:3), <anonymous>:1:1)", ("http://h/a.js", 7, 3, None)),
        ("  at g (eval at <anonymous> (eval at f (/a.js:7:3)), <anonymous>:1:1)", ("/a.js", 7, 3, None)),
        ("f@http://h/a.js line 7 > eval:1:1", ("http://h/a.js", 7, None, None)),
        (
            "./node_modules/@a/b.js/<@http://[::1]:80/a.js:1:2",
            ("http://[::1]:80/a.js", 1, 2, "./node_modules/@a/b.js/<"),
        ),
        ("\x1b[36m ❯ total src/cart.ts:\x1b[2m3:9\x1b[22m", ("src/cart.ts", 3, 9, "total")),
        ('  File "/my app/a.py", line 3, in <module>', ("/my app/a.py", 3, None, "<module>")),
        ("at 12:30:45", None),
        ("at http://localhost:3000", None),
        ("    at Promise.all (index 0)", None),
        ("Error: write to me@http://h/a.js:1:2", None),
    ],
)
def test_awkward_lines(line, frame):
    assert parse_line(line) == (frame and StackFrame(*frame))


def test_a_native_frame_does_not_split_a_trace():
    text = (
        "log\r\nTypeError: no\r\n more\r\n    at a (/a.js:1:1)\r\n    at Array.map (<anonymous>)\r\n    at b "
        "(/b.js:2:2)\r\n"
    )
    (trace,) = find_traces(text)
    assert (trace.message, [frame.function for frame in trace.frames]) == ("TypeError: no", ["a", "b"])


SOURCE = "def total(cart):\n    return cart['price']\n\ndef test_total():\n    total({})\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["-c", "import test_cart; test_cart.test_total()"],
        ["-m", "pytest", "--tb=long"],
        ["-m", "pytest", "--tb=short", "--color=yes"],
    ],
)
def test_real_python_output_gives_the_message_and_the_innermost_frame_first(tmp_path, monkeypatch, arguments):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    (tmp_path / "test_cart.py").write_text(SOURCE)
    run = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
    (trace,) = find_traces(run.stdout + run.stderr)
    assert trace.message == "KeyError: 'price'"
    assert [(Path(frame.url).name, frame.line) for frame in trace.frames] == [("test_cart.py", 2), ("test_cart.py", 5)]


@pytest.mark.parametrize("unit", ["(", ")", "@", ":1", "a", " ", "eval at (", ".py:", "\x1b["])
def test_long_repetitive_text_has_no_frames(unit):
    lines = [unit * 200_000, "at " + unit * 2000 + ")", 'File "' + unit * 2000]
    assert parse_stack("\n".join(lines * 10)) == []
