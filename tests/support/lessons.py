"""Candidates as an agent writes them."""

import json
from pathlib import Path

EMPTY_CART = {
    "decision": "An empty cart is a valid state",
    "alternatives": ["Disabling Pay on an empty cart (rejected: a cart also empties when its last item expires)"],
    "signal": "Checkout crashed for 3% of visitors, but only when cart.items was empty",
    "trigger": "Reading the first item of a cart",
    "solution": "Give every read of cart.items[0] a fallback",
    "pointers": ["src/cart.ts"],
}


def comment(fields=EMPTY_CART, **changes):
    return f"<!-- EXP-CANDIDATE {json.dumps(fields | changes, ensure_ascii=False)} -->"


def samples(name):
    """A file of tests/data/lessons/. Every sample there is model-written and model-labelled."""
    path = Path(__file__).parents[1] / "data/lessons" / name
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
