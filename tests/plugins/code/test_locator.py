"""`locate` on one project in five languages, given reports as people paste them."""

import pytest

from tests.support.project import commit
from vagus import Refused, start_in_thread
from vagus.bus.topics.code import LocateBug
from vagus.plugins.code.bug_locator.evidence import WEIGHTS, Suspects
from vagus.plugins.code.shared.languages import Languages

FILES = {
    "src/shop/api.py": "from shop.tax import levy\n\n\ndef checkout(cart):\n    return levy(cart)\n",
    "src/shop/tax.py": "def rate(zone):\n    return 1\n\n\ndef levy(cart):\n    return cart.net / cart.count\n",
    "src/shop/json/decoder.py": "def decode(text):\n    return text\n",
    "src/shop/about.py": 'def versions():\n    return ["numpy", "pandas", "scipy", "urllib3", "python", "linux"]\n',
    "src/shop/worker.py": 'def heartbeat(pool):\n    log.info("pool worker heartbeat sent to broker queue")\n',
    "src/shop/coupons.py": "def redeem(coupon):\n    return coupon.expired\n",
    "src/shop/退款.py": "def refund(order):\n    # 退款金额\n    return order.paid\n",
    "tests/test_tax.py": "def test_levy():\n    assert levy(None)\n",
    "CHANGES": "1.1\nFix: an expired coupon is redeemed twice\nFix: an expired coupon is redeemed at checkout\n",
    "packages/ui/package.json": '{"name": "@shop/ui"}',
    "packages/ui/src/price.ts": "export function formatPrice(n) {\n  return n.toFixed(2)\n}\n",
    "packages/ui/src/row.ts": "import { formatPrice } from './price'\nexport function row(n) {\n  formatPrice(n)\n}\n",
    "go.mod": "module example.com/shop\n",
    "stock/shelf.go": "package stock\n\nfunc Take(n int) int {\n\treturn bins[n]\n}\n",
    "cmd/main.go": "package main\n\nfunc main() {\n\tstock.Take(9)\n}\n",
    "src/main/java/shop/Ledger.java": "package shop;\nclass Ledger {\n  void book() {\n    rows.add(1);\n  }\n}\n",
    "src/main/java/shop/Till.java": "package shop;\nclass Till {\n  void close() {\n    ledger.book();\n  }\n}\n",
    "ship/Cargo.toml": '[package]\nname = "ship"\n',
    "ship/src/parcel.rs": "pub fn weigh(n: Option<u8>) -> u8 {\n    n.unwrap()\n}\n",
    "vendor/copy.py": "def mirror():\n    return 1\n",
    ".env": "TOKEN=1\n",
}
LEVY = ("src/shop/tax.py", "levy")
PRICE = ("packages/ui/src/price.ts", "formatPrice")
TAKE = ("stock/shelf.go", "Take")


def traceback(folder, prefix="", slash="/", line=6):
    lines = [
        "Traceback (most recent call last):",
        f'  File "{folder}shop{slash}api.py", line 5, in checkout',
        "    return levy(cart)",
        f'  File "{folder}shop{slash}tax.py", line {line}, in levy',
        "    return cart.net / cart.count",
        "ZeroDivisionError: division by zero",
    ]
    return "".join(f"{prefix}{line}\n" for line in lines)


def go_panic(folder):
    return (
        "panic: runtime error: index out of range [9] with length 3\n\ngoroutine 1 [running]:\n"
        f"example.com/shop/stock.Take(0x9)\n\t{folder}/stock/shelf.go:4 +0x1d\n"
        f"main.main()\n\t{folder}/cmd/main.go:4 +0x25\nexit status 2\n"
    )


TRACES = {
    "another machine": (traceback("/srv/app/src/"), LEVY),
    "site-packages": (traceback("/venv/lib/python3.11/site-packages/"), LEVY),
    "an egg": (traceback("/usr/lib/python2.7/dist-packages/shop-1.0-py2.7.egg/"), LEVY),
    "Windows": (traceback("C:\\Program Files\\Python311\\Lib\\site-packages\\", slash="\\"), LEVY),
    "another version": (traceback("/venv/lib/python3.11/site-packages/", line=2), LEVY),
    "CRLF and a BOM": ("\ufeff" + traceback("/srv/").replace("\n", "\r\n"), LEVY),
    "docker compose": (traceback("/app/", "web-1  | "), LEVY),
    "pytest's own": (traceback("/app/", "INTERNALERROR> "), LEVY),
    "quoted": (traceback("/app/", "> "), LEVY),
    "IPython": (
        "ZeroDivisionError                         Traceback (most recent call last)\n"
        "File ~/env/lib/python3.9/site-packages/shop/api.py:5, in checkout(cart)\n      4 def checkout(cart):\n"
        "----> 5     return levy(cart)\n\n"
        "File ~/env/lib/python3.9/site-packages/shop/tax.py:6, in levy(cart)\n"
        "----> 6     return cart.net / cart.count\n\nZeroDivisionError: division by zero\n",
        LEVY,
    ),
    "the standard library has a file of that name": (
        traceback("/srv/").replace("Zero", '  File "/usr/lib/python3.11/json/decoder.py", line 2, in decode\nZero'),
        LEVY,
    ),
    "a dev server": (
        "TypeError: n is null\n    at row (http://localhost:5173/node_modules/other/src/row.ts:3:3)\n"
        "    at formatPrice (http://localhost:5173/src/price.ts?t=1:2:12)",
        PRICE,
    ),
    "node_modules": (
        "TypeError: n is null\n    at formatPrice (/app/node_modules/@shop/ui/dist/price.js:9:12)\n"
        "    at row (/app/node_modules/@shop/ui/dist/row.js:7:3)",
        PRICE,
    ),
    "a bundle": (
        "TypeError: n is null\n    at formatPrice (/app/node_modules/@shop/ui/dist/chunk-x1.js:900:12)\n"
        "    at row (/app/node_modules/@shop/ui/dist/chunk-x1.js:70:3)",
        PRICE,
    ),
    "Go": (go_panic("/home/ann/shop"), TAKE),
    "a Go module": (go_panic("/home/ann/go/pkg/mod/example.com/shop@v1.2.0"), TAKE),
    "Java": (
        'Exception in thread "main" java.lang.IllegalStateException: the till did not close\n'
        "\tat shop.Till.close(Till.java:4)\nCaused by: java.lang.NullPointerException\n"
        "\tat java.base/java.util.ArrayList.add(ArrayList.java:455)\n\tat shop.Ledger.book(Ledger.java:4)\n"
        "\t... 1 more\n",
        ("src/main/java/shop/Ledger.java", "Ledger.book"),
    ),
    "a crate": (
        "thread 'main' panicked at /home/ann/.cargo/registry/src/index-6f17/ship-0.3.1/src/parcel.rs:2:7:\n"
        "called `Option::unwrap()` on a `None` value\n",
        ("ship/src/parcel.rs", "weigh"),
    ),
}
PACKAGES = ("numpy", "pandas", "scipy", "urllib3", "python")
NOISE = {
    "pip list": "\n".join(f"{name:12} 1.{n}.0" for n, name in enumerate(PACKAGES)),
    "pip freeze": "\n".join(f"{name}==1.{n}" for n, name in enumerate(PACKAGES)),
    "a form": "### Environment\n" + "\n".join(f"- {name}: the newest, on linux" for name in PACKAGES),
    "a log": "\n".join(f"10:00:0{n} INFO pool worker heartbeat sent to broker queue" for n in range(9)),
    "a template's comment": "<!-- Give the versions of numpy, pandas, scipy, urllib3, python and linux. -->",
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    root = tmp_path_factory.mktemp("shop")
    commit(root, FILES)
    with start_in_thread(root, plugins=["code_index", "boundary_detector", "bug_locator"]) as kernel:
        yield kernel


def places(kernel, text):
    return [(one.file_path, one.symbol) for one in kernel.ask(LocateBug(text)).candidates]


@pytest.mark.parametrize(("trace", "culprit"), TRACES.values(), ids=TRACES)
def test_a_trace_gives_the_culprit_and_not_its_caller(kernel, trace, culprit):
    first = kernel.ask(LocateBug(trace)).candidates[0]
    assert (first.file_path, first.symbol) == culprit
    assert "the innermost frame" in first.reason and first.confidence > 0.5


def test_a_failing_test_is_not_the_culprit(kernel):
    trace = traceback("/srv/").replace("Zero", '  File "/srv/tests/test_tax.py", line 2, in test_levy\nZero')
    assert places(kernel, trace)[0] == LEVY


@pytest.mark.parametrize("noise", NOISE.values(), ids=NOISE)
def test_versions_and_logs_say_nothing_of_the_bug(kernel, noise):
    report = "An expired coupon is accepted\n\n"
    assert kernel.ask(LocateBug(report + noise)).candidates == kernel.ask(LocateBug(report)).candidates


def test_the_changelog_is_no_suspect(kernel):
    found = dict(places(kernel, "An expired coupon is redeemed twice. See CHANGES."))
    assert next(iter(found)) == "src/shop/coupons.py" and "CHANGES" not in found


def test_a_helper_that_the_report_never_names_is_reached_by_calls(kernel):
    first, second = kernel.ask(LocateBug("checkout() gives a wrong sum")).candidates[:2]
    assert (first.symbol, second.symbol, second.line_range) == ("checkout", "levy", (5, 6))
    assert "levy is used by checkout" in second.reason


def test_calls_count_for_more_from_a_function_that_is_named_as_code(kernel):
    def reached(name):
        found = kernel.ask(LocateBug(f"The sum is wrong\n\nIt happens in {name} only")).candidates
        return next(one.call_chain_score for one in found if one.file_path == LEVY[0])

    assert reached("`checkout`") > reached("checkout") > 0


def test_a_report_may_be_in_chinese(kernel):
    assert places(kernel, "退款金额不对")[0] == ("src/shop/退款.py", "refund")


def test_the_odds_leave_room_for_a_bug_elsewhere(kernel):
    found = kernel.ask(LocateBug("Since Tuesday everything feels sluggish, whatever the zone")).candidates
    assert found and sum(one.confidence for one in found) < 0.5
    assert places(kernel, "xyzzy plugh") == []


def test_a_frame_makes_no_suspect_of_a_library_or_of_credentials(kernel):
    trace = "Error: x\n    at mirror (vendor/copy.py:2:1)\n    at load (.env:1:1)"
    assert not {"vendor/copy.py", ".env"} & dict(places(kernel, trace)).keys()


def test_an_empty_report_is_refused(kernel):
    with pytest.raises(Refused, match="Describe the bug"):
        kernel.ask(LocateBug(" \n"))


def test_without_the_index_frames_still_count(kernel):
    with start_in_thread(kernel.root, plugins=["bug_locator"]) as alone:
        found = alone.ask(LocateBug(traceback("/srv/src/")))
    assert (found.candidates[0].file_path, found.candidates[0].symbol) == LEVY
    assert "index is not available" in found.warnings[0]


@pytest.mark.parametrize("kind", WEIGHTS)
def test_each_kind_of_evidence_moves_a_file_the_right_way(kind):
    suspects = Suspects(Languages(()))
    for path in ("a.txt", "b.txt", "c.txt"):
        suspects[path].parts.clear()
    suspects["b.txt"].add(kind, 1)
    order = [suspect.path for suspect, _ in suspects.with_odds()]
    assert order.index("b.txt") == (2 if kind in ("not_source", "not_code") else 0)
