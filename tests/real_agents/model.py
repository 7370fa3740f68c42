"""A model that follows a script, on loopback, in the protocols of Anthropic, OpenAI and Gemini."""

import itertools
import json
import threading
import uuid
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    text: str
    #: The input tokens to report, to make the agent compact.
    input_tokens: int = 0


@dataclass
class Call:
    tool: str
    #: A text is the input of one of OpenAI's custom tools.
    arguments: dict | str
    namespace: str = ""
    input_tokens: int = 0


@dataclass
class Script:
    """The steps of one conversation. A function among them runs while the agent waits for the next answer."""

    steps: list
    requests: list = field(default_factory=list)

    def heard(self, number=-1):
        """Every string in a request, which holds the whole conversation so far."""
        return "\n".join(_strings(self.requests[number]))

    def take(self, request):
        self.requests.append(request)
        while self.steps and callable(self.steps[0]):
            self.steps.pop(0)()
        return self.steps.pop(0) if self.steps else Say("The script has ended.")


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        #: What was reported for the scripts' answers, and for side requests, such as titles and summaries.
        self.tokens, self.side_tokens = Counter(), Counter()
        self.requests, self.failures = [], []
        self._scripts = {}
        self._serial = itertools.count(1)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def script(self, prompt, *steps):
        """For requests that hold this prompt. Of several prompts in one request, the first scripted one counts."""
        self._scripts[prompt] = Script(list(steps))
        return self._scripts[prompt]

    def answer(self, request, *, writes_cache):
        self.requests.append(request)
        text = "\n".join(_strings(request))
        script = next((script for prompt, script in self._scripts.items() if prompt in text), None)
        is_side = script is None or _is_side_request(request)
        step = Say("A short summary.") if is_side else script.take(request)
        number = next(self._serial)  # each response has counts of its own, so that a lost one can be named
        usage = Counter(input_tokens=step.input_tokens or 1000 + number, output_tokens=50 + number)
        usage.update(cache_read_tokens=300 + number, cache_write_tokens=(20 + number) * writes_cache)
        (self.side_tokens if is_side else self.tokens).update(usage)
        return step, usage


def _is_side_request(request):
    conversation = request.get("messages") or request.get("input") or request.get("contents")
    has_tools = request.get("tools") or any(item.get("type") == "additional_tools" for item in conversation)
    latest = "\n".join(_strings(conversation[-2:]))
    return not has_tools or "create a detailed summary" in latest or "CHECKPOINT COMPACTION" in latest


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _strings(member)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        try:
            if path.endswith(("count_tokens", "countTokens")):
                self._send_json({"input_tokens": 10, "totalTokens": 10})
            elif path.endswith("/messages"):
                self._anthropic(request, *self.server.answer(request, writes_cache=True))
            elif path.endswith("/responses"):
                self._openai(*self.server.answer(request, writes_cache=False))
            else:
                self._gemini(path, *self.server.answer(request, writes_cache=False))
        except Exception as error:  # a script's function failed, in this thread: the test must hear of it
            self.server.failures.append(error)
            self.send_error(400)

    def log_message(self, *arguments):
        pass

    def _anthropic(self, request, step, usage):
        counts = {
            "input_tokens": usage["input_tokens"],
            "cache_read_input_tokens": usage["cache_read_tokens"],
            "cache_creation_input_tokens": usage["cache_write_tokens"],
            "output_tokens": usage["output_tokens"],
        }
        if isinstance(step, Say):
            block, reason = {"type": "text", "text": step.text}, "end_turn"
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": step.text}
        else:
            block = {"type": "tool_use", "id": _new_id("toolu"), "name": step.tool, "input": step.arguments}
            empty, reason = block | {"input": {}}, "tool_use"
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "model": request["model"]}
        if not request.get("stream"):
            self._send_json(message | {"content": [block], "stop_reason": reason, "usage": counts})
            return
        self._send_events(
            {"type": "message_start", "message": message | {"content": [], "usage": counts | {"output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": empty},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": counts},
            {"type": "message_stop"},
        )

    def _openai(self, step, usage):
        if isinstance(step, Say):
            item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step.text}]}
        elif isinstance(step.arguments, str):
            item = {"type": "custom_tool_call", "name": step.tool, "input": step.arguments}
        else:
            item = {"type": "function_call", "name": step.tool, "arguments": json.dumps(step.arguments)}
            item |= {"namespace": step.namespace} if step.namespace else {}
        item |= {"id": _new_id("item")} | ({"call_id": _new_id("call")} if isinstance(step, Call) else {})
        whole_input = usage["input_tokens"] + usage["cache_read_tokens"]
        counts = {
            "input_tokens": whole_input,
            "input_tokens_details": {"cached_tokens": usage["cache_read_tokens"]},
            "output_tokens": usage["output_tokens"],
            "total_tokens": whole_input + usage["output_tokens"],
        }
        response = {"id": _new_id("resp")}
        self._send_events(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response | {"usage": counts}},
        )

    def _gemini(self, path, step, usage):
        if isinstance(step, Say):
            part = {"text": step.text}
        else:
            part = {"functionCall": {"name": step.tool, "args": step.arguments}}
        whole_input = usage["input_tokens"] + usage["cache_read_tokens"]
        response = {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": whole_input,
                "cachedContentTokenCount": usage["cache_read_tokens"],
                "candidatesTokenCount": usage["output_tokens"],
                "totalTokenCount": whole_input + usage["output_tokens"],
            },
        }
        (self._send_events if path.endswith("streamGenerateContent") else self._send_json)(response)

    def _send_json(self, value):
        self._send("application/json", json.dumps(value))

    def _send_events(self, *events):
        named = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
        text = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(named, events, strict=True))
        self._send("text/event-stream", text)

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", len(text.encode()))
        self.end_headers()
        self.wfile.write(text.encode())


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"
