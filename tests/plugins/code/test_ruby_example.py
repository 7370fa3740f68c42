import shutil
from pathlib import Path

from tests.support.plugins import pip_install

FILES = {
    "lib/cart.rb": """\
module Shop
  class Cart
    def gross_total(rate)
      return 0 if lines.empty? || rate.nil?
      lines.sum { |line| line.taxed? ? net_total : 0 }
    end

    def net_total
      round_cents(1)
    end
  end
end
""",
    "lib/money.rb": "def round_cents(amount)\n  amount\nend\n",
    "lib/till.rb": "def close_till\n  cart = Shop::Cart.new\n  cart.gross_total(2)\nend\n",
    "lib/jobs.rb": "".join(f"def job_x{n}(pool)\n  pool.acquire\n  work\n  pool.release\nend\n" for n in range(9)),
    "lib/leak.rb": "def leakOne(pool)\n  pool.acquire\n  work\nend\n",
}


def test_an_installed_language_gets_search_calls_complexity_and_patterns(project, tmp_path, monkeypatch):
    project.write(FILES)
    assert "lib/cart.rb" in project.json("calls", "round_cents")["warnings"][0]

    pip_install(shutil.copytree(Path(__file__).parents[3] / "examples/ruby", tmp_path / "ruby"), tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    project.serve()
    assert project.ask("index.search", query="gross_total")["candidates"][0]["symbol"] == "Shop.Cart.gross_total"

    chain = project.ask("index.calls", symbol="round_cents", direction="callers")
    callers, node = [], chain["call_chain"][0]
    while node.get("callers"):
        [node] = node["callers"]
        callers.append(node["symbol_id"].partition("::")[2])
    assert callers == ["Shop.Cart.net_total", "Shop.Cart.gross_total", "close_till"] and not chain["warnings"]

    functions = project.ask("code.complexity", path="lib/cart.rb")["functions"]
    assert [(one["name"], one["complexity"]) for one in functions] == [("Cart.gross_total", 4), ("Cart.net_total", 1)]

    anomalies = project.ask("code.check_patterns")["anomalies"]
    assert sorted((one["file_path"], one["line"]) for one in anomalies) == [("lib/leak.rb", 1), ("lib/leak.rb", 2)]
