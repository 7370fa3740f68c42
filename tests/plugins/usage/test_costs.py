import json
import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support.logs import NOON, codex, jsonl, response, token_count
from tests.support.project import write_files
from vagus import Refused, start_in_thread
from vagus.bus.topics.usage import (
    DeleteUsage,
    DrawStatusLine,
    DrawUsage,
    ExportUsage,
    ImportUsage,
    ReportUsage,
    UpdatePrices,
)
from vagus.plugins.usage.analytics_collector import store
from vagus.plugins.usage.analytics_collector.prices import Prices

CASES = Path(__file__).parents[2] / "data/usage_cases"
PLUGINS = ["agent_logs", "analytics_collector"]


@pytest.mark.parametrize(
    ("case", "costs"),
    [
        ("advisor", [0.6, 0.018]),
        ("bedrock-names", [0.75, 0.45]),
        ("codex-fast", [0.8]),
        ("web-search", [0.068]),
        ("us-inference", [0.825]),
    ],
)
def test_costs_that_other_tools_got_wrong(kernel, case, costs):
    kernel.ask(ImportUsage((str(CASES / case),)))
    assert [row.cost_usd for row in kernel.ask(ReportUsage("model")).rows] == pytest.approx(costs)


@pytest.mark.parametrize(
    ("model", "tier", "day", "dollars"),
    [
        ("claude-opus-4-6", "fast", "2026-02-10", 15),
        ("claude-opus-4-6", "fast", "2026-03-01", 30),
        ("claude-opus-4-6", "fast", "2026-08-01", 5),
        ("claude-opus-4-7", "fast", "2026-06-01", 30),
        ("claude-opus-4-8", "fast", "2026-08-01", 10),
        ("claude-opus-4-7", "batch", "2026-12-01", 2.5),
        ("gpt-5.4", "priority", "2026-04-01", 5),
        ("gpt-5.4", "flex", "2026-12-01", 1.25),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", "", "2026-12-01", 5.5),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-opus-4-6-v1", "", "2026-12-01", 5),
        ("claude-sonnet-4@20250514", "", "2026-12-01", 3),
        ("claude-3-5-sonnet-v2@20241022", "", "2026-12-01", 3),
        ("global.anthropic.claude-opus-5-99", "", "2026-12-01", None),
    ],
)
def test_the_rate_follows_the_name_the_tier_and_the_day(model, tier, day, dollars):
    time = int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp() * 1000)
    assert Prices({}).cost(model, tier, time, 1000, 0, 0, 0, 0) == (dollars and pytest.approx(dollars / 1000))


@pytest.mark.parametrize(
    ("model", "tier", "dollars"),
    [("claude-opus-4-6", "", 5.5), ("claude-opus-4-8", "fast", 11), ("claude-opus-4-5", "", 5), ("gpt-5.4", "", 2.5)],
)
def test_us_inference_adds_a_tenth_from_claude_4_6_on_and_on_top_of_a_tier(model, tier, dollars):
    december = (NOON + 320 * 86400) * 1000
    assert Prices({}).cost(model, tier, december, 1000, 0, 0, 0, 0, region="us") == pytest.approx(dollars / 1000)


def test_a_region_that_one_snapshot_names_holds_for_the_response_and_its_compaction_but_not_its_searches(kernel, home):
    first, last = response("m", 1000), response("m", 1000)
    last["message"]["usage"] |= {
        "inference_geo": "us",
        "server_tool_use": {"web_search_requests": 1},
        "iterations": [{"type": "compaction", "input_tokens": 1000}],
    }
    write_files(home, {".claude/projects/p/a.jsonl": jsonl(first, last, first)})
    assert kernel.ask(ReportUsage()).totals.cost_usd == pytest.approx(1.1 * (2 * 0.005 + 0.000025) + 0.01)


@pytest.mark.parametrize(
    ("model", "provider", "local"),
    [
        ("gpt-oss:20b", "ollama", True),
        ("openai/gpt-oss-20b", "lmstudio", True),
        ("deepseek-chat", "My-LM_Studio", True),
        ("ollama_chat/mistral-nemo", "", True),
        ("qwen3-coder:30b-a3b-q8_0", "", True),
        ("devstral:latest", "", True),
        ("glm-4.7-flash:bf16", "", True),
        ("mlx-community/Qwen3-8B-4bit", "", True),
        ("openai:gpt-5.4", "", False),
        ("unsloth/GLM-4.7-Flash-GGUF", "", True),
        ("gpt-oss:120b-cloud", "ollama", False),
        ("glm-4.6:cloud", "", False),
        ("gpt-oss:120b", "ollama-cloud", False),
        ("openai/gpt-oss-20b:free", "", False),
        ("openai/gpt-oss-20b", "groq", False),
        ("claude-opus-4-6", "local", False),
        ("us.anthropic.claude-opus-4-5-20251101-v1:0", "", False),
    ],
)
def test_a_local_model_is_told_by_its_provider_or_its_name(model, provider, local):
    assert Prices({}).is_free(model, provider) == local


def test_a_local_model_costs_nothing_and_every_form_says_so(tmp_path, home):
    meta, context = (
        codex("session_meta", id="a", model_provider="lmstudio"),
        codex("turn_context", model="deepseek-chat"),
    )
    write_files(home, {".codex/sessions/a.jsonl": jsonl(meta, context, token_count(10**6, 10**6))})
    with start_in_thread(tmp_path, plugins=[*PLUGINS, "statusline"], state=tmp_path / "state") as kernel:
        report = kernel.ask(ReportUsage())
        assert (report.totals.cost_usd, report.unpriced_models) == (0, ())
        assert report.local_models == report.rows[0].local_models == ("deepseek-chat",)
        for by in ("day", "model"):
            assert "deepseek-chat (local)" in kernel.ask(DrawUsage(by)).out
        assert json.loads(kernel.ask(ExportUsage("ndjson")).content)["local_models"] == ["deepseek-chat"]
        status = json.dumps({"session_id": "a", "cost": {"total_cost_usd": 5}})
        assert kernel.ask(DrawStatusLine(status)).out.startswith("session $0.00 |")
    own = {"analytics_collector": {"prices": {"deepseek-*": {"input": 2, "output": 0}}}}
    with start_in_thread(tmp_path, plugins=PLUGINS, state=tmp_path / "state", settings=own) as kernel:
        report = kernel.ask(ReportUsage())
        assert (report.totals.cost_usd, report.local_models) == (2, ())


def test_codexs_tier_holds_until_it_is_changed_and_its_searches_have_a_fee(kernel, home):
    def tier(name):
        return codex(
            "event_msg", type="thread_settings_applied", thread_settings={"model": "gpt-5.4", "service_tier": name}
        )

    search = codex("response_item", type="web_search_call", action={"type": "search"})
    lines = [codex("session_meta", id="a"), tier("priority"), token_count(1000, 1000), tier(None), search]
    write_files(home, {".codex/sessions/a.jsonl": jsonl(*lines, token_count(2000, 1000))})
    assert kernel.ask(ReportUsage()).totals.cost_usd == pytest.approx(0.005 + 0.0025 + 0.01)


def test_history_that_the_first_format_stored_is_corrected_where_its_logs_remain(tmp_path, home):
    def cost():
        with start_in_thread(tmp_path, plugins=PLUGINS, state=tmp_path / "state") as kernel:
            return kernel.ask(ReportUsage()).totals.cost_usd

    shutil.copytree(CASES / "web-search/claude", home / ".claude")
    write_files(home, {".claude/projects/p/gone.jsonl": jsonl(response("m", 200_000))})
    right = cost()
    (home / ".claude/projects/p/gone.jsonl").unlink()
    [file] = (tmp_path / "state").glob("usage*.sqlite")
    file.rename(tmp_path / "new.sqlite")
    with closing(sqlite3.connect(file)) as db:  # the same rows and positions, in the tables that knew no searches
        db.executescript(f"{store.MIGRATIONS[0]}; PRAGMA user_version = 2; ATTACH '{tmp_path / 'new.sqlite'}' AS new")
        for table in ("events", "sessions", "logs", "notes"):
            columns = ", ".join(column[1] for column in db.execute(f"PRAGMA main.table_info({table})"))
            db.execute(f"INSERT INTO main.{table} SELECT {columns} FROM new.{table}")
        db.commit()
    assert cost() == right == pytest.approx(0.068 + 1.000025)


def test_updated_prices_apply_to_history_and_a_bad_list_changes_nothing(tmp_path, home):
    model = {"id": "claude-next", "match": {"equals": "claude-next"}, "prices": {"input_mtok": 7}}
    provider = {"id": "anthropic", "name": "A", "api_pattern": "x", "model_match": {"contains": "claude"}}
    lines = jsonl(response("a", 1_000_000, model="claude-next"), response("b", 1000, at=NOON + 1))
    write_files(home, {".claude/projects/p/s.jsonl": lines})
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        settings = {"analytics_collector": {"prices_url": f"http://127.0.0.1:{server.server_port}/prices.json"}}
        with start_in_thread(tmp_path, plugins=PLUGINS, state=tmp_path / "state", settings=settings) as kernel:
            assert kernel.ask(ReportUsage()).unpriced_models == ("claude-next",)
            with pytest.raises(Refused, match="404"):
                kernel.ask(UpdatePrices())
            write_files(tmp_path, {"prices.json": json.dumps([provider | {"models": [model]}])})
            assert kernel.ask(UpdatePrices()).models == 1
            write_files(tmp_path, {"prices.json": "<html>"})
            with pytest.raises(Refused, match="not a price list"):
                kernel.ask(UpdatePrices())
            assert kernel.ask(ReportUsage()).totals.cost_usd == pytest.approx(7.005025)
            kernel.ask(DeleteUsage("DELETE"))
            kernel.ask(ImportUsage())
            assert kernel.ask(ReportUsage()).totals.cost_usd == pytest.approx(7.005025)
        server.shutdown()
