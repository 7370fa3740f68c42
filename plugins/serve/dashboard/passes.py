"""What a browser holds in place of the daemon's token. It outlasts a restart, and can be ended without the token."""

import contextlib
import hmac
import secrets
from pathlib import Path

from vagus.bus.topics.dashboard import PASS_PREFIX
from vagus.files import replace_file

#: In the project's state folder. It is no secret: a pass is this, signed with the token.
GENERATION_FILE = "dashboard-generation"


class Passes:
    def __init__(self, token: str, state: Path) -> None:
        """It blocks."""
        self._token = token
        self._file = state / GENERATION_FILE
        self._generation = "0"
        with contextlib.suppress(OSError):
            self._generation = self._file.read_bytes().hex()

    def current(self) -> str:
        return self._pass_of(self._generation)

    def was_issued(self, given: str) -> bool:
        """Whether it is this project's, be it current or not."""
        generation = given.removeprefix(PASS_PREFIX).partition("-")[0]
        return hmac.compare_digest(given.encode(), self._pass_of(generation).encode())

    def end_all(self) -> None:
        """It blocks. If it raises `OSError`, they are ended only until the next start."""
        generation = secrets.token_bytes(8)
        self._generation = generation.hex()
        replace_file(self._file, generation, 0o600)

    def _pass_of(self, generation: str) -> str:
        signature = hmac.digest(self._token.encode(), generation.encode(), "sha256").hex()
        return f"{PASS_PREFIX}{generation}-{signature}"
