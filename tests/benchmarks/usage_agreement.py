"""Each report beside ccusage's, row by row. Arguments: ccusage's program, a CLAUDE_CONFIG_DIR and a CODEX_HOME."""

import json
import os
import subprocess
import sys
from collections import Counter

from tests.benchmarks.measuring import scratch
from tests.support.project import PROGRAMS

#: Our agent and grouping, and ccusage's arguments for the same report.
REPORTS = [
    ("claude", "day", "daily"),
    ("claude", "week", "weekly --start-of-week monday"),
    ("claude", "month", "monthly"),
    ("claude", "block", "blocks"),
    ("claude", "session", "session"),
    ("codex", "day", "daily"),
    ("codex", "month", "monthly"),
    ("codex", "session", "session"),
]


def printed(*command):
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)


def our_figures(row):
    tokens = (row[f"{kind}_tokens"] for kind in ("input", "output", "cache_write", "cache_read"))
    return *tokens, round(row["cost_usd"], 4)


def their_figures(row):
    counts = row.get("tokenCounts", row)
    cached = (counts.get(f"cache{kind}Tokens", counts.get(f"cache{kind}InputTokens")) for kind in ("Creation", "Read"))
    return counts["inputTokens"], counts["outputTokens"], *cached, round(row.get("totalCost", row.get("costUSD")), 4)


ccusage, claude, codex = map(os.path.abspath, sys.argv[1:])
with scratch() as folder:
    os.environ.update(CLAUDE_CONFIG_DIR=claude, CODEX_HOME=codex)
    for zone in ("UTC", "Pacific/Auckland"):
        os.environ["TZ"] = zone
        for agent, by, arguments in REPORTS:
            ours = printed(PROGRAMS / "vagus", "usage", "--agent", agent, "--by", by, "--format", "json")["rows"]
            report = printed(ccusage, agent, *arguments.split(), "--timezone", zone, "--offline", "--json")
            [theirs] = (rows for rows in report.values() if isinstance(rows, list))
            left = Counter(map(our_figures, ours))
            right = Counter(their_figures(row) for row in theirs if not row.get("isGap"))
            print(f"{zone}, {agent} by {by}: {(left & right).total()} of {len(ours)} rows agree")
            for name, alone in (("vagus", left - right), ("ccusage", right - left)):
                for figures in alone:
                    print(f"  only {name}: {figures}")
