"""Call edges read from syntax, against those from a compiler. Arguments: a repository, and its `index.scip`."""

import shutil
import sqlite3
import sys
from contextlib import closing

import vagus
from tests.benchmarks.measuring import clone, scratch
from vagus.bus.topics.index import ManageIndex

EDGES = """
    SELECT origin_file.path, origin.key, target_file.path, target.key, guess, origin_file.edges FROM edges
    JOIN symbols AS origin ON origin.id = edges.origin JOIN files AS origin_file ON origin_file.id = origin.id >> 32
    JOIN symbols AS target ON target.id = edges.target JOIN files AS target_file ON target_file.id = target.id >> 32
    WHERE calls
"""


def edges_of(root, state):
    with vagus.start_in_thread(root, plugins=["code_index", "boundary_detector"], state=state) as kernel:
        kernel.ask(ManageIndex("build"))
    with closing(sqlite3.connect(state / "code_index.sqlite")) as db:
        return db.execute(EDGES).fetchall()


with scratch() as folder:
    root = clone(sys.argv[1], folder / "repository")
    parsed = edges_of(root, folder / "without")
    shutil.copyfile(sys.argv[2], root / "index.scip")
    exact = {row[:4] for row in edges_of(root, folder / "with") if row[5] == "scip"}
    covered = {edge[0] for edge in exact}
    for label, rows in (("all edges", parsed), ("without guesses", [row for row in parsed if not row[4]])):
        ours = {row[:4] for row in rows if row[0] in covered}
        right = len(ours & exact)
        print(f"{label}: precision {right / len(ours):.1%}, recall {right / len(exact):.1%} of {len(exact)}")
