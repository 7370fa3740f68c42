"""The demo's project: a page, and a little Python with its tests."""

import os
import shutil
import subprocess
import time
import venv
from pathlib import Path

from vagus import Value
from vagus.files import SETTINGS_FILE


class Mistake(Value):
    file: str
    safe: str
    broken: str


SHOP = Path(__file__).with_name("shop")
CART = "src/cart.js"
IN_THE_PAGE = Mistake(CART, 'cart.items[0]?.price.currency ?? "EUR"', "cart.items[0].price.currency")
IN_THE_LIBRARY = Mistake("shipping.py", "max(weights, default=0)", "max(weights)")
#: The shop's past: each commit's age in days, its subject, and the first size of order that got a discount.
HISTORY = (
    (20, "Open the shop", 10),
    (12, "Give the discount sooner", 6),
    (7, "Match the rival's discount", 4),
    (2, "Discount from three items", 3),
)
#: They are not in `SHOP`, where they would pass for modules of vagus.
WRITTEN = {
    SETTINGS_FILE: """name = "shop"
port = 0

[app_check]
budget_seconds = 120  # so that a slow or busy machine shows the held stop too

[experience_collector]
semantic = false
""",
    ".gitignore": ".venv\n",
    "shipping.py": """def postage(weights):
    heaviest = max(weights, default=0)
    return 690 if heaviest > 500 else 290
""",
    "tests/__init__.py": "",
    "tests/test_shipping.py": """import unittest

from shipping import postage


class PostageTest(unittest.TestCase):
    def test_heavy_parcel(self):
        self.assertEqual(postage([100, 750]), 690)

    def test_empty_parcel(self):
        self.assertEqual(postage([]), 290)
""",
}


def make_shop(root: Path) -> Path:
    def git(*arguments: str, days_ago: int = 0) -> None:
        when = f"{int(time.time()) - days_ago * 86400} +0000"
        who = {
            f"GIT_{role}_{key}": value
            for role in ("AUTHOR", "COMMITTER")
            for key, value in (("NAME", "Demo"), ("EMAIL", "demo@example.com"), ("DATE", when))
        }
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        subprocess.run(
            ["git", *arguments],
            cwd=root,
            env=environment | who | {"GIT_CONFIG_GLOBAL": os.devnull},
            check=True,
            capture_output=True,
        )

    shutil.copytree(SHOP, root, copy_function=shutil.copyfile)
    for name, text in WRITTEN.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, "utf-8")
    venv.create(root / ".venv", symlinks=os.name != "nt")  # of vagus's own Python, so no other is needed
    cart, test = (root / CART).read_text("utf-8"), (root / "src/cart.test.js").read_text("utf-8")
    git("init")
    for days_ago, subject, size in HISTORY:
        (root / CART).write_text(cart.replace("FROM = 3", f"FROM = {size}"), "utf-8")
        order = f'[{", ".join(["tea"] * size)}] }}), "{size * 4.05:.2f} EUR"'
        (root / "src/cart.test.js").write_text(test.replace('[tea, tea, tea] }), "12.15 EUR"', order), "utf-8")
        git("add", "-A")
        git("commit", "-m", subject, days_ago=days_ago)
    return root
