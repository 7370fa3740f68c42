"""Turns text into vectors, with a small local model or the user's own Ollama or OpenAI-style endpoint.

Everything here blocks, so call it in a thread. Vectors have length 1, so ``similarity`` is their cosine.
"""

import json
import math
import operator
import os
import threading
from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, Protocol, TypeAlias

from vagus import VagusError

Provider = Literal["keyword", "local", "ollama", "openai"]
Vector: TypeAlias = "array[float]"

DEFAULT_MODELS = {"local": "Xenova/all-MiniLM-L6-v2", "ollama": "nomic-embed-text", "openai": "text-embedding-3-small"}
DEFAULT_URLS = {"ollama": "http://localhost:11434", "openai": "https://api.openai.com/v1"}
#: The local model was trained on texts of this many tokens, and time grows faster than length.
LOCAL_TOKENS = 128
#: Texts of like length go through the local model together; more than this only adds padding and memory.
LOCAL_BATCH = 16
#: Well inside what OpenAI takes in one request, and what Ollama on a laptop answers before the time-out.
REMOTE_BATCH = 32
REMOTE_SECONDS = 60.0


class EmbeddingsUnavailable(VagusError):
    """The provider cannot be used. The message says why and what to do; fall back to keywords and pass it on."""


class Embedder(Protocol):
    """A provider's model."""

    provider: str
    model: str

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        """One vector for each text. Raises ``EmbeddingsUnavailable``."""


def choose_embedder(
    provider: str | None = None,
    model: str | None = None,
    url: str | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Embedder | None:
    """The embedder that the arguments name, or else ``EMBEDDING_PROVIDER``; None means keywords only.

    It loads nothing until its first use. An API key alone never chooses a provider.
    """
    provider = (provider or environment.get("EMBEDDING_PROVIDER", "")).strip().lower() or "keyword"
    if provider == "keyword":
        return None
    if provider not in DEFAULT_MODELS:
        raise EmbeddingsUnavailable(f"EMBEDDING_PROVIDER is {provider!r}; use keyword, local, ollama or openai")
    model = model or environment.get("EMBEDDING_MODEL") or DEFAULT_MODELS[provider]
    if provider == "local":
        return _local_model(model)
    url = url or environment.get("OLLAMA_HOST" if provider == "ollama" else "OPENAI_BASE_URL") or DEFAULT_URLS[provider]
    key = environment.get("OPENAI_API_KEY") if provider == "openai" else None
    return _Endpoint(provider, model, url if "://" in url else f"http://{url}", key)


def local_embedder(model: str | None = None) -> Embedder:
    """A model that runs in this process. It needs the `semantic` extra."""
    return _local_model(model or DEFAULT_MODELS["local"])


def similarity(first: Sequence[float], second: Sequence[float]) -> float:
    """The cosine of two vectors from one embedder."""
    return float(sum(map(operator.mul, first, second)))


def _unit(numbers: Sequence[float]) -> Vector:
    length = math.hypot(*numbers) or 1.0
    return array("f", [number / length for number in numbers])


class _Endpoint:
    def __init__(self, provider: str, model: str, url: str, key: str | None) -> None:
        self.provider = provider
        self.model = model
        self._url = url.rstrip("/") + ("/api/embed" if provider == "ollama" else "/embeddings")
        self._key = key

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        if not self._key and self._url.startswith(DEFAULT_URLS["openai"]):
            raise EmbeddingsUnavailable("the openai provider needs OPENAI_API_KEY, or a URL of your own")
        batches = (texts[start : start + REMOTE_BATCH] for start in range(0, len(texts), REMOTE_BATCH))
        return [vector for batch in batches for vector in self._post(batch)]

    def _post(self, texts: Sequence[str]) -> list[Vector]:
        import http.client
        import urllib.request

        body = json.dumps({"model": self.model, "input": [text or " " for text in texts]}).encode()
        try:
            request = urllib.request.Request(self._url, body, {"Content-Type": "application/json"})
            if self._key:
                request.add_unredirected_header("Authorization", f"Bearer {self._key}")
            with urllib.request.urlopen(request, timeout=REMOTE_SECONDS) as response:
                reply = json.load(response)
            if self.provider == "ollama":
                rows = reply["embeddings"]
            else:
                rows = [row["embedding"] for row in sorted(reply["data"], key=lambda row: row.get("index", 0))]
            vectors = [_unit(row) for row in rows]
        except (OSError, http.client.HTTPException) as error:
            raise EmbeddingsUnavailable(f"{self.provider} at {self._url} failed for {self.model}: {error}") from error
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise EmbeddingsUnavailable(f"{self.provider} at {self._url} did not answer with embeddings") from error
        if len(vectors) != len(texts) or len({len(vector) for vector in vectors}) != 1 or not vectors[0]:
            raise EmbeddingsUnavailable(f"{self.provider} at {self._url} did not give one vector for each text")
        return vectors


class _LocalModel:
    provider = "local"

    def __init__(self, model: str) -> None:
        self.model = model
        self._loading = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        with self._loading:
            tokenizer, session = self._loaded = self._loaded or self._load()
        import numpy

        encoded = [list(tokenizer.encode(text.encode(errors="replace").decode()).ids) for text in texts]
        encoded = [ids if len(ids) <= LOCAL_TOKENS else [*ids[: LOCAL_TOKENS - 1], ids[-1]] for ids in encoded]
        by_length = sorted(range(len(texts)), key=lambda position: len(encoded[position]))
        vectors: dict[int, Vector] = {}
        for start in range(0, len(texts), LOCAL_BATCH):
            batch = by_length[start : start + LOCAL_BATCH]
            ids = numpy.zeros((len(batch), len(encoded[batch[-1]])), dtype=numpy.int64)
            mask = numpy.zeros_like(ids)
            for row, position in enumerate(batch):
                ids[row, : len(encoded[position])] = encoded[position]
                mask[row, : len(encoded[position])] = 1
            offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
            tokens = session.run(None, {wanted.name: offered[wanted.name] for wanted in session.get_inputs()})[0]
            for position, pooled in zip(batch, (tokens * mask[:, :, None]).sum(axis=1), strict=True):
                vectors[position] = _unit(pooled.tolist())
        return [vectors[position] for position in range(len(texts))]

    def _load(self) -> tuple[Any, Any]:
        try:
            import onnxruntime  # type: ignore[import-untyped]
            import tokenizers

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = max(1, (os.cpu_count() or 2) // 2)  # The user's own work comes first.
            tokenizer = tokenizers.Tokenizer.from_file(self._file("tokenizer.json"))
            tokenizer.padding = tokenizer.truncation = None
            session = onnxruntime.InferenceSession(self._file("onnx/model.onnx"), options, ["CPUExecutionProvider"])
        except ImportError as error:
            raise EmbeddingsUnavailable(f"the local provider needs vagus's `semantic` extra ({error})") from error
        except Exception as error:  # The hub, the tokenizer and the runtime share no narrower error type.
            reason = str(error).strip().partition("\n")[0]
            raise EmbeddingsUnavailable(f"the model {self.model} could not be loaded: {reason}") from error
        return tokenizer.compile(), session

    def _file(self, name: str) -> str:
        """A file of the model, from its folder, the download cache or else the hub."""
        folder = Path(self.model).expanduser()
        if folder.is_absolute():
            return str(folder / name if (folder / name).exists() else folder / Path(name).name)
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        cached = try_to_load_from_cache(self.model, name)
        return cached if isinstance(cached, str) else hf_hub_download(self.model, name)


@cache
def _local_model(model: str) -> _LocalModel:
    """One copy in memory, however many plugins use it."""
    return _LocalModel(model)
