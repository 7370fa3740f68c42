import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.project import write_files
from vagus import start_in_thread
from vagus.bus.topics.index import SearchCode
from vagus.plugins.toolkit.search import embeddings
from vagus.plugins.toolkit.search.embeddings import EmbeddingsUnavailable, choose_embedder


class Provider(BaseHTTPRequestHandler):
    """`server.refuse(inputs)` gives a status, a body and headers, or None to embed them."""

    def do_POST(self):
        inputs = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.batches.append(len(inputs))
        rows = [[1.0, len(text)] for text in inputs]
        data = [{"index": at, "embedding": row} for at, row in enumerate(rows)][::-1]
        reply = {"embeddings": rows} if self.path == "/api/embed" else {"data": data}
        status, body, headers = self.server.refuse(inputs) or (200, reply, {})
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        server.batches, server.pauses, server.url = [], [], f"127.0.0.1:{server.server_port}"
        monkeypatch.setattr(embeddings, "sleep", server.pauses.append)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("gpu-box", "http://gpu-box:11434"),
        (' "10.0.0.2:8000" ', "http://10.0.0.2:8000"),
        (":8000", "http://127.0.0.1:8000"),
        ("::1", "http://[::1]:11434"),
        ("[::1]:8000", "http://[::1]:8000"),
        ("http://gpu-box", "http://gpu-box:80"),
        ("https://gpu-box/ollama/", "https://gpu-box:443/ollama"),
        ("gpu-box/ollama", "http://gpu-box:11434/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(host, url):
    assert choose_embedder("ollama", environment={"OLLAMA_HOST": host})._url == f"{url}/api/embed"


@pytest.mark.parametrize("provider", ["openai", "ollama"])
def test_batches_shrink_to_the_servers_limit_and_stay_there(server, provider):
    server.refuse = lambda inputs: len(inputs) > 10 and (400, {"error": {"message": "at most 10 inputs"}}, {})
    embedder = choose_embedder(provider, url=server.url, environment={})
    vectors = embedder.embed(["x" * length for length in range(1, 26)])
    assert [round(vector[1] / vector[0]) for vector in vectors] == list(range(1, 26))
    server.batches.clear()
    assert len(embedder.embed(["x"] * 25)) == 25 and max(server.batches) <= 10


def test_a_busy_server_is_tried_again_when_it_says(server):
    refusals = iter([(429, {}, {"Retry-After": "7"}), (503, {}, {}), None])
    server.refuse = lambda inputs: next(refusals)
    assert len(choose_embedder("openai", url=server.url, environment={}).embed(["x"])) == 1
    assert server.pauses == [7, 1]


@pytest.mark.parametrize(
    ("refusal", "said", "requests"),
    [
        ((404, {"error": "model not found, try pulling it"}, {}), "404: model not found, try pulling it", 1),
        ((401, {"error": {"message": "Bad key my-own-long-key"}}, {}), "401: Bad key [key]", 1),
        ((429, {"error": {"message": "No credit", "code": "insufficient_quota"}}, {}), "429: No credit", 1),
        ((429, {"error": {"message": "Tomorrow"}}, {"Retry-After": "86400"}), "429: Tomorrow", 1),
        ((429, {"detail": "Slow down"}, {}), "Slow down", 4),
    ],
)
def test_a_refusal_gives_the_servers_reason(server, refusal, said, requests):
    server.refuse = lambda inputs: refusal
    with pytest.raises(EmbeddingsUnavailable) as caught:
        choose_embedder("openai", url=server.url, environment={"OPENAI_API_KEY": "my-own-long-key"}).embed(["x"])
    assert said in str(caught.value) and len(server.batches) == requests


def test_search_says_why_files_are_not_embedded(server, tmp_path):
    server.refuse = lambda inputs: inputs != ["parcel"] and (400, {"error": "the input is too long"}, {})
    write_files(tmp_path, {"parcel.py": "def weigh(parcel):\n    return parcel.weight\n"})
    settings = {"code_index": {"provider": "ollama", "url": server.url}}
    with start_in_thread(tmp_path, plugins=["code_index"], settings=settings) as kernel:
        found = kernel.ask(SearchCode("parcel"))
    assert found.candidates[0].file == "parcel.py" and "the input is too long" in found.warnings[0]
