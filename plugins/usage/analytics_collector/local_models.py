"""Telling a model that runs on the user's own machine, and so costs nothing."""

import re
from functools import lru_cache

#: Users name providers freely, as in `my-ollama`. `oss` is Codex's earlier name for Ollama. One called
#: `local` shows nothing, since it is as often a proxy for a paid model.
_RUNNER = re.compile(r"ollama|lm[-_ ]?studio|llama[-_. ]?cpp|^oss$")
#: Ollama also sells models that it runs itself, such as `gpt-oss:120b-cloud`.
_HOSTED = re.compile(r"(?:^|[-_:. ])(?:cloud|turbo)$")
#: Ollama's tag, as in `qwen3:30b-a3b` and `devstral:latest`, or the name of a file of weights.
_LOCAL_NAME = re.compile(
    r":(?:latest|instruct|chat|scout|maverick|e?(?:\d+x)?[\d.]+[bm])\b|[:@](?:i?q|b?fp?)\d|\b(?:gguf|mlx)\b"
)


@lru_cache(maxsize=512)
def is_local(model: str, provider: str) -> bool:
    """By its provider. Claude Code logs none, and then the model's name must show it."""
    model, provider = model.lower(), provider.lower()
    prefix, _, _ = model.rpartition("/")
    runners = [name for name in (provider, *prefix.split("/")[:1]) if _RUNNER.search(name)]
    if model.endswith(("-cloud", ":cloud")) or any(map(_HOSTED.search, runners)):
        return False
    return bool(runners or (not provider and _LOCAL_NAME.search(model)))
