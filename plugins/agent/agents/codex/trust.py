"""How Codex names a hook in its user's settings, and the hash by which it tells that one has changed."""

import hashlib
import json
import re
from pathlib import Path

from vagus import Value
from vagus.plugins.agent.agents.their_settings import read_settings


class _Handler(Value):
    command: str = ""
    timeout: int = 600


class _Group(Value):
    matcher: str | None = None
    hooks: tuple[_Handler, ...] = ()


class _File(Value):
    hooks: dict[str, tuple[_Group, ...]] = {}


def hook_keys(path: Path) -> dict[str, str]:
    """The key and the hash of each of our hooks in a file."""
    hashes = {}
    for event, groups in read_settings(path, _File).hooks.items():
        name = re.sub(r"(?<=.)(?=[A-Z])", "_", event).lower()
        for group_number, group in enumerate(groups):
            for number, handler in enumerate(group.hooks):
                if "vagus-hook" in handler.command:
                    hashes[f"{path}:{name}:{group_number}:{number}"] = _hash(name, group.matcher, handler)
    return hashes


def _hash(event: str, matcher: str | None, handler: _Handler) -> str:
    spelled_out = {"type": "command", "command": handler.command, "timeout": handler.timeout, "async": False}
    identity = {"event_name": event, "hooks": [spelled_out]} | ({"matcher": matcher} if matcher else {})
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}"
