"""Browser records as a page posts them."""

import itertools

_serial = itertools.count()


def error(message="boom", stack="", **fields):
    return {
        "id": f"e{next(_serial)}",
        "timestamp": 1_700_000_000_000,
        "sessionId": "s",
        "type": "error",
        "errorType": "runtime",
        "error": {"message": message, "stack": stack},
        **fields,
    }


def behavior(kind="click", selector="button#pay", **fields):
    return {
        "id": f"b{next(_serial)}",
        "timestamp": 1_700_000_000_000,
        "sessionId": "s",
        "type": kind,
        "target": {"selector": selector, "tagName": "BUTTON", "name": "Pay"},
        "data": {},
        **fields,
    }
