"""Turns text into vectors, with a small local model or the user's own Ollama or OpenAI-style endpoint.

Everything here blocks, so call it in a thread. Vectors have length 1, so ``similarity`` is their cosine.
"""

import contextlib
import json
import math
import operator
import os
import sys
import threading
from array import array
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from time import sleep
from typing import Any, Literal, Protocol, TypeAlias

from vagus import VagusError
from vagus.bus.topics.sentences import Wording, say, words_of_error
from vagus.plugins.toolkit.web import http_client
from vagus.text import mask_secrets, plain

Provider = Literal["keyword", "local", "ollama", "openai"]
Vector: TypeAlias = "array[float]"

DEFAULT_MODELS = {"local": "Xenova/all-MiniLM-L6-v2", "ollama": "nomic-embed-text", "openai": "text-embedding-3-small"}
OPENAI_URL = "https://api.openai.com/v1"
OLLAMA_PORT = 11434
#: The local model was trained on texts of this many tokens, and time grows faster than length.
LOCAL_TOKENS = 128
#: Texts of like length go through the local model together; more than this only adds padding and memory.
LOCAL_BATCH = 16
#: Well inside what OpenAI takes in one request, and what Ollama on a laptop answers before the time-out.
REMOTE_BATCH = 32
REMOTE_SECONDS = 60.0
#: Many times a batch of the longest vectors.
REPLY_BYTES = 64 * 1024 * 1024
#: OpenAI refuses an input of over 8,192 tokens, and a Chinese character may be two.
REMOTE_CHARS = 4000
#: What servers answer to a batch over their limit, and what they answer when it is worth trying again.
TOO_LARGE, PASSING = (400, 413, 422), (408, 409, 429, 500, 502, 503, 504)
#: The pause before each retry, unless the server names one. One that asks for a longer pause is not waited for.
RETRY_SECONDS, LONGEST_PAUSE = (0.5, 1.0, 2.0), 30.0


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
        raise EmbeddingsUnavailable(
            say(
                "embedding.unknown_provider",
                "EMBEDDING_PROVIDER is {0}; use keyword, local, ollama or openai",
                repr(provider),
            )
        )
    model = model or environment.get("EMBEDDING_MODEL") or DEFAULT_MODELS[provider]
    if provider == "local":
        return _local_model(model)
    if provider == "ollama":
        return _Endpoint(provider, model, f"{_ollama_url(url or environment.get('OLLAMA_HOST', ''))}/api/embed", "")
    url = (url or environment.get("OPENAI_BASE_URL", "")).strip().rstrip("/") or OPENAI_URL
    url = url if "://" in url else f"http://{url}"
    return _Endpoint(provider, model, f"{url}/embeddings", environment.get("OPENAI_API_KEY", "").strip())


def local_embedder(model: str | None = None) -> Embedder:
    """A model that runs in this process. It needs the `semantic` extra."""
    return _local_model(model or DEFAULT_MODELS["local"])


def similarity(first: Sequence[float], second: Sequence[float]) -> float:
    """The cosine of two vectors from one embedder."""
    return float(sum(map(operator.mul, first, second)))


def _unit(numbers: Sequence[float]) -> Vector:
    length = math.hypot(*numbers) or 1.0
    return array("f", [number / length for number in numbers])


def _ollama_url(given: str) -> str:
    """As Ollama reads ``OLLAMA_HOST``: without a port it is 11434, unless a scheme is given, which has its own."""
    scheme, _, rest = given.strip("\"' \t\r\n").rpartition("://")
    address, _, path = rest.partition("/")
    if address.count(":") > 1 and not address.startswith("["):  # a bare IPv6 address
        address = f"[{address}]"
    host, _, port = address.rpartition(":") if ":" in address.rpartition("]")[2] else (address, "", "")
    if sys.platform == "win32":  # Windows cannot connect to "every address"
        host = {"0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    port = port or {"http": "80", "https": "443"}.get(scheme.lower(), str(OLLAMA_PORT))
    return f"{scheme or 'http'}://{host or '127.0.0.1'}:{port}/{path}".rstrip("/")


class _Refusal(EmbeddingsUnavailable):
    """An HTTP error, with the reason in its body: ``{"error": {"message": …}}`` or Ollama's ``{"error": …}``."""

    def __init__(self, server: Wording, response: http_client.HttpReply, key: str) -> None:
        body = response.body[:10_000].decode(errors="replace")
        reason: object = body or response.reason
        with contextlib.suppress(ValueError, AttributeError, RecursionError):
            reason = json.loads(body).get("error") or reason
        if isinstance(reason, dict):
            reason = reason.get("message") or body
        said = mask_secrets(str(reason).replace(key, "[key]") if len(key) > 8 else str(reason))
        super().__init__(say("embedding.refused", "{0} answered {1}: {2}", server, response.status, plain(said, 300)))
        self.status = response.status
        self.is_passing = response.status in PASSING and "insufficient_quota" not in body
        self.pause: float | None = None
        for header, seconds in (("retry-after", 1), ("retry-after-ms", 0.001)):
            with contextlib.suppress(ValueError):
                self.pause = max(0, float(response.headers.get(header, "")) * seconds)


class _Endpoint:
    def __init__(self, provider: str, model: str, url: str, key: str) -> None:
        self.provider, self.model = provider, model
        self._url, self._key = url, key
        self._batch_size = REMOTE_BATCH

    def embed(self, texts: Sequence[str]) -> list[Vector]:
        if not self._key and self._url.startswith(OPENAI_URL):
            raise EmbeddingsUnavailable(
                say("embedding.no_key", "the openai provider needs OPENAI_API_KEY, or a URL of your own")
            )
        vectors: list[Vector] = []
        size = self._batch_size
        while batch := texts[len(vectors) : len(vectors) + size]:
            try:
                vectors += self._post_patiently(batch)
                self._batch_size = size
            except _Refusal as refusal:
                if refusal.status not in TOO_LARGE or len(batch) == 1:
                    raise
                size = len(batch) // 2
        return vectors

    def _post_patiently(self, texts: Sequence[str]) -> list[Vector]:
        for usual_pause in RETRY_SECONDS:
            try:
                return self._post(texts)
            except _Refusal as refusal:
                pause = usual_pause if refusal.pause is None else refusal.pause
                if not refusal.is_passing or pause > LONGEST_PAUSE:
                    raise
                sleep(pause)
        return self._post(texts)

    def _post(self, texts: Sequence[str]) -> list[Vector]:
        server = say("embedding.server", "{0} at {1}", self.provider, mask_secrets(self._url))
        body = json.dumps({"model": self.model, "input": [text[:REMOTE_CHARS] or " " for text in texts]}).encode()
        headers = {"Content-Type": "application/json"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        try:
            response = http_client.send(
                "POST",
                self._url,
                seconds=REMOTE_SECONDS,
                max_bytes=REPLY_BYTES,
                headers=headers,
                body=body,
                use_proxy=True,
            )
        except http_client.NoReply as error:
            raise EmbeddingsUnavailable(
                say("embedding.no_reply", "{0} failed for {1}: {2}", server, self.model, words_of_error(error))
            ) from error
        if not response.is_success:
            raise _Refusal(server, response, self._key)
        try:
            reply = json.loads(response.body)
            if self.provider == "ollama":
                rows = reply["embeddings"]
            else:
                rows = [row["embedding"] for row in sorted(reply["data"], key=lambda row: row.get("index", 0))]
            vectors = [_unit(row) for row in rows]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise EmbeddingsUnavailable(
                say("embedding.no_vectors", "{0} did not answer with embeddings", server)
            ) from error
        if len(vectors) != len(texts) or len({len(vector) for vector in vectors}) != 1 or not vectors[0]:
            raise EmbeddingsUnavailable(
                say("embedding.miscounted", "{0} did not give one vector for each text", server)
            )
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
            raise EmbeddingsUnavailable(
                say("embedding.no_extra", "the local provider needs vagus's `semantic` extra ({0})", str(error))
            ) from error
        except Exception as error:  # The hub, the tokenizer and the runtime share no narrower error type.
            reason = str(error).strip().partition("\n")[0]
            raise EmbeddingsUnavailable(
                say("embedding.no_model", "the model {0} could not be loaded: {1}", self.model, reason)
            ) from error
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
