"""The local embedding model, which needs the `semantic` extra and one download."""

import pytest

from vagus.plugins.toolkit.search.embeddings import EmbeddingsUnavailable, choose_embedder


def need_model():
    try:
        choose_embedder("local", environment={}).embed(["ready"])
    except EmbeddingsUnavailable as error:
        pytest.skip(f"needs the embedding model: {error}")
