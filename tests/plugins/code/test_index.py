import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.model import need_model
from tests.support.project import commit, eventually, git, write_files
from tests.support.shop_code import FILES
from vagus import start_in_thread
from vagus.bus import codec
from vagus.bus.topics.code import CheckPatterns, DetectBoundary, LearnPatterns, LocateBug, RankHotspots
from vagus.bus.topics.graph import ExploreGraph, TraceCalls
from vagus.bus.topics.index import ManageIndex, ReadIntent, SearchCode
from vagus.plugins.code.shared.features import FEATURES

PLUGINS = ["code_index", "boundary_detector", "hotspot_analyzer", "bug_locator", "pattern_learner"]


@pytest.fixture
def kernel(tmp_path):
    commit(tmp_path, FILES)
    with start_in_thread(tmp_path, plugins=PLUGINS) as kernel:
        yield kernel


def files_for(kernel, text):
    return [hit.file for hit in kernel.ask(SearchCode(text)).candidates]


def callers(kernel, symbol):
    return [(one.symbol_id, one.guess) for one in kernel.ask(TraceCalls(symbol, "callers")).call_chain[0].callers]


def test_search_knows_identifiers_paths_and_chinese(kernel):
    assert files_for(kernel, "sending invoice emails")[0] == "app/mail.py"
    assert files_for(kernel, "roundCents")[0] == "src/money.ts"
    assert files_for(kernel, "购物车") == ["src/cart.ts"]
    assert files_for(kernel, "退款") == ["src/legacy.py"]
    assert files_for(kernel, "survivor") == ["src/broken.ts"]
    assert files_for(kernel, "hidden") == [] and "vendor/copy.ts" not in files_for(kernel, "roundCents")
    assert files_for(kernel, '" OR * NEAR(') == []


def test_calls_resolve_in_every_language(kernel):
    assert callers(kernel, "roundCents") == [("src/cart.ts::cartTotal", False)]
    assert callers(kernel, "Reserve") == [("go/main.go::main", False)]
    assert callers(kernel, "dispatch") == [("rs/src/main.rs::main", False)]
    assert callers(kernel, "Ledger.book") == [("java/shop/Till.java::Till.close", False)]
    assert ("app/mail.py::send_invoice_email", False) in callers(kernel, "walk")
    assert kernel.ask(TraceCalls("walk")).cycle_detected
    assert kernel.ask(TraceCalls("nothing")).call_chain[0].not_found


def test_data_flows_through_assignments_returns_and_callers(kernel):
    flows = kernel.ask(TraceCalls("roundCents", trace_data_flow=True)).data_flows
    assert {(flow.steps[0].symbol, flow.source) for flow in flows} == {("42", "src/pay.ts:3"), ("0.2", "src/cart.ts:3")}
    assert {"assignment", "return", "argument"} <= {step.transform for step in flows[0].steps}
    for symbol in ("Reserve", "dispatch", "book"):
        [flow] = kernel.ask(TraceCalls(symbol, trace_data_flow=True)).data_flows
        assert [step.symbol for step in flow.steps] == ["3", "count", "count", "n"]


def test_a_scip_index_gives_the_edges_of_unchanged_files(kernel):
    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    def document(path, span, defines):
        symbol = field(2, b"npm shop 1 src/`pay.ts`/lonely().")
        return field(2, field(1, path) + field(2, field(1, bytes(span)) + symbol + bytes([3 << 3, defines])))

    # Only a compiler could know what `injected` is.
    write_files(kernel.root, {"src/run.ts": "export function run() {\n  injected();\n}\n"})
    assert callers(kernel, "lonely") == []
    scip = document(b"src/pay.ts", (3, 16, 22), True) + document(b"src/run.ts", (1, 2, 10), False)
    write_files(kernel.root, {"index.scip": scip})
    assert callers(kernel, "lonely") == [("src/run.ts::run", False)]
    write_files(kernel.root, {"src/run.ts": "export function run() {}\n"})
    assert callers(kernel, "lonely") == []
    write_files(kernel.root, {"index.scip": scip[:-3]})
    assert "index.scip is not used" in str(kernel.ask(ManageIndex("build")))


def test_subgraphs(kernel):
    graph = kernel.ask(ExploreGraph("cartTotal", depth=9))
    assert "src/cart.ts::cartTotal --calls--> src/money.ts::roundCents" in [
        edge.as_text() for edge in graph.subgraph.edges
    ]
    assert graph.metadata.graph_depth == 5 and graph.warnings
    assert not kernel.ask(ExploreGraph("noSuchThing")).subgraph.nodes
    assert len(kernel.ask(ExploreGraph("lonely")).subgraph.nodes) == 1
    small = kernel.ask(ExploreGraph("cartTotal", budget=400))
    assert small.metadata.truncated and small.subgraph.nodes and len(codec.encode(small)) / 4 <= 400


def test_only_a_changed_file_is_read_again_and_its_dependents_follow(kernel):
    kernel.ask(ManageIndex("build"))
    write_files(kernel.root, {"src/index.ts": 'export { lonely as toCents } from "./pay";\n'})
    assert kernel.ask(ManageIndex("build")).files_changed == 1
    assert callers(kernel, "roundCents") == [] and callers(kernel, "lonely") == [("src/cart.ts::cartTotal", False)]
    assert kernel.ask(ManageIndex("clear")).state == "empty"


def test_the_daemon_follows_edits_new_folders_renames_and_branches(project):
    def found(text):
        return [hit["file"] for hit in project.ask("index.search", query=text)["candidates"]]

    commit(project.root, FILES)
    assert project.serve() and found("lonely") == ["src/pay.ts"]
    git(project.root, "switch", "-qc", "other")
    commit(project.root, {"deep/new/zebra.py": "def giraffe(): pass"})
    eventually(lambda: found("giraffe") == ["deep/new/zebra.py"])
    project.write({"deep/new/zebra.py": "def giraffe(): return 'okapi'"})
    eventually(lambda: found("okapi"))
    git(project.root, "mv", "deep", "moved")
    eventually(lambda: found("giraffe") == ["moved/new/zebra.py"])
    commit(project.root, {})
    git(project.root, "switch", "-q", "main")
    eventually(lambda: not found("giraffe"))


def test_the_locator_follows_frames_and_words(kernel):
    def best(text):
        return kernel.ask(LocateBug(text)).candidates[0]

    stack = "TypeError: x\n    at round (/ci/node_modules/m/money.ts:1:1)\n    at cartTotal (http://localhost:5173/src/cart.ts?t=1:11:17)"
    assert (best(stack).file_path, best(stack).symbol) == ("src/cart.ts", "cartTotal") and "innermost" in best(
        stack
    ).reason
    frames = '  File "/srv/app/mail.py", line 5, in send\n  File "/srv/app/tree.py", line 2, in walk\n'
    assert best(f"Traceback (most recent call last):\n{frames}RecursionError: deep").file_path == "app/tree.py"
    assert best("invoice emails are sent twice").file_path == "app/mail.py"


def test_a_planted_departure_is_found(kernel):
    keeps = "def job_{n}(pool):\n    pool.acquire()\n    work()\n    pool.release()\n"
    write_files(kernel.root, {f"app/job{n}.py": keeps.format(n=n) for n in range(12)})
    write_files(kernel.root, {"app/leak.py": "def leak(pool):\n    pool.acquire()\n    work()\n"})
    assert [(one.file_path, one.line) for one in kernel.ask(CheckPatterns()).anomalies] == [("app/leak.py", 2)]
    assert not kernel.ask(CheckPatterns(confidence_threshold=0.99)).anomalies
    kernel.ask(LearnPatterns())
    written = json.loads((kernel.root / ".devbooks/learned-patterns.json").read_text())
    assert pytest.approx(12 / 13, abs=0.001) in [one["confidence"] for one in written["patterns"]]


def test_intent_has_four_kinds_of_signal_and_none_for_small_talk(kernel):
    found = kernel.ask(ReadIntent("修复cartTotal的报错", ("add tax",), ("src/money.ts",), file="src/pay.ts"))
    assert {signal.type for signal in found.signals} == {"explicit", "implicit", "historical", "code"}
    assert found.files[0].path == "src/cart.ts"
    for chat in ("Thanks, looks good!", "你好", ""):
        assert kernel.ask(ReadIntent(chat)).small_talk


@pytest.mark.parametrize("feature", FEATURES)
def test_each_switch_turns_off_its_own_feature_alone(kernel, feature):
    def changes_read():
        write_files(kernel.root, {"src/new.ts": "let a"})
        return kernel.ask(ManageIndex("build")).files_changed

    write_files(kernel.root, {".devbooks/config.yaml": f"features:\n  {feature}: false\n"})
    works = {
        "enhanced_hotspot": kernel.ask(RankHotspots()).hotspots,
        "intent_analysis": kernel.ask(ReadIntent("fix cartTotal")).signals,
        "subgraph_retrieval": kernel.ask(ExploreGraph("cartTotal")).subgraph.edges,
        "boundary_detection": kernel.ask(DetectBoundary("vendor/copy.ts")).type,
        "pattern_learning": not kernel.ask(CheckPatterns()).error,
        "data_flow_tracing": kernel.ask(TraceCalls("withTax", trace_data_flow=True)).data_flows,
        "incremental_indexing": changes_read() == 1,
    }
    assert [name for name, result in works.items() if not result] == [feature]


def test_ci_search_keeps_its_flags_and_exit_codes(project):
    project.write(FILES)
    assert project.run("ignored", "count", "-l", "2", "-m", "keyword", program="ci-search").stdout.count("\n---\n") == 2
    assert project.run("-v", program="ci-search").stdout.startswith("ci-search v")
    project.run(program="ci-search", status=1)
    project.run("x", "--nonsense", program="ci-search", status=1)
    context = json.loads(project.run("intent", "--format", "hook", stdin='{"prompt": "fix cartTotal"}').stdout)
    assert all(
        f"{kind}:" in context["hookSpecificOutput"]["additionalContext"]
        for kind in ("explicit", "implicit", "historical", "code")
    )


def test_the_local_model_finds_code_by_meaning(tmp_path):
    need_model()
    write_files(tmp_path, FILES)
    with start_in_thread(tmp_path, plugins=["code_index"], settings={"code_index": {"provider": "local"}}) as kernel:
        found = kernel.ask(SearchCode("notify a customer about their bill"))
    assert (found.source, found.candidates[0].file) == ("local", "app/mail.py")


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_an_endpoint_is_used_and_its_loss_falls_back_to_keywords(tmp_path, provider):
    class Embeddings(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            rows = [[1, 0] if "invoice" in text or "bill" in text else [0, 1] for text in texts]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"embeddings": rows, "data": [{"embedding": row} for row in rows]}).encode())

    write_files(tmp_path, FILES)
    with HTTPServer(("127.0.0.1", 0), Embeddings) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings = {"code_index": {"provider": provider, "url": f"http://127.0.0.1:{server.server_port}"}}
        with start_in_thread(tmp_path, plugins=["code_index"], settings=settings) as kernel:
            assert files_for(kernel, "bill") == ["app/mail.py"]
            server.shutdown()
            server.server_close()
            found = kernel.ask(SearchCode("invoice"))
    assert (found.source, found.candidates[0].file) == ("keyword", "app/mail.py") and "Falling back" in found.warnings[
        0
    ]
