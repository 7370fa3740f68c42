"""Log lines for a terminal or a file. They may quote anything, so control characters are replaced."""

import logging

from vagus.bus.words import harmless


class HarmlessFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record))


def log_to(handlers: list[logging.Handler], form: str) -> None:
    for handler in handlers:
        handler.setFormatter(HarmlessFormatter(form))
    logging.basicConfig(handlers=handlers, force=True)
