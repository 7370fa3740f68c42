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


COMMANDS = Path(__file__).parents[2] / "data" / "commands"


def places(text):
    return [(frame.url.removeprefix("/home/dev/app/"), frame.line) for frame in parse_stack(text)]


@pytest.mark.parametrize(
    ("name", "message", "innermost"),
    [
        ("python", "ValueError: the cart is incomplete", [("shop/cart.py", 20), ("main.py", 3), ("shop/cart.py", 5)]),
        ("python-group", "KeyError: 'price'", [("shop/cart.py", 5), ("group.py", 4)]),
        ("ipython", "KeyError: 'price'", [("shop/cart.py", 5)]),
        ("node-crash", "Error: no tax", [("crash.js", 2)]),
        (
            "go-test",
            "panic: runtime error: index out of range [-1]",
            [("go/cart/cart.go", 6), ("go/cart/cart_test.go", 17)],
        ),
        (
            "java",
            'java.lang.NumberFormatException: For input string: "x"',
            [("java/lang/NumberFormatException.java", 67)],
        ),
        ("cargo-test", "called `Option::unwrap()` on a `None` value", [("src/lib.rs", 3), ("src/lib.rs", 13)]),
    ],
)
@pytest.mark.parametrize("prefix", ["", "    ", "web-1  | ", "2026-01-02T03:04:05.678Z ", "[0] "])
def test_the_culprit_comes_before_its_caller(name, message, innermost, prefix):
    text = "".join(f"{prefix}{line}\n" for line in (COMMANDS / f"{name}.txt").read_text("utf-8").splitlines())
    assert find_traces(text)[0].message == message
    assert places(text)[: len(innermost)] == innermost


@pytest.mark.parametrize("name", ["python", "node-crash", "java", "go-run"])
@pytest.mark.parametrize("prefix", ["> ", "INTERNALERROR> ", "Jan 2 03:04:{:02} host app[7]: ", "[{} ERROR shop.api] "])
def test_any_prefix_that_the_lines_share_is_left_out(name, prefix):
    text = (COMMANDS / f"{name}.txt").read_text("utf-8")
    prefixed = "".join(f"{prefix.format(number)}{line}\n" for number, line in enumerate(text.splitlines()))
    assert find_traces(prefixed) == find_traces(text)


@pytest.mark.parametrize(
    "text",
    [
        "KeyError  Traceback (most recent call last)\n<ipython-input-1> in <module>\n----> 1 f()\n\n"
        "~/lib/a.py in total(cart)\n      4 def total(cart):\n----> 5\t return cart[1]\n\nKeyError: 1",
        'File "~/lib/a.py" in total\n  5.     return cart[1]\n\nException Type: KeyError at /cart',
        "│ ~/lib/a.py:5 in total      │\n│ ❱ 5 return cart[1]  │\n╰──────╯\nKeyError: 1",
        'File "~/lib/a.py", line 5, in total\nreturn cart[1]\nKeyError: 1',
    ],
)
def test_other_shapes_of_a_python_traceback(text):
    (trace,) = find_traces(text)
    assert trace.message.startswith("KeyError") and places(text) == [("~/lib/a.py", 5)]
