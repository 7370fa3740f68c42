"""Lines of agents' logs, as they write them."""

import json
from datetime import UTC, datetime

NOON = 1_769_342_400  # 2026-01-25, 12:00 UTC


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def jsonl(*lines):
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines).encode()


def claude(kind, content, at=NOON, session="s1", cwd="/work shop", **message):
    envelope = {"type": kind, "uuid": f"{session}{kind}{at}", "sessionId": session, "timestamp": stamp(at), "cwd": cwd}
    return {**envelope, "message": {"content": content, **message}}


def response(name, tokens=10, content=(), model="claude-opus-4-6", **where):
    return claude(
        "assistant", list(content), id=name, model=model, usage={"input_tokens": tokens, "output_tokens": 1}, **where
    )


def tool_call(name, tool="Bash", at=NOON, seconds=1, failed=False, arguments=None, output="", **where):
    use = {"type": "tool_use", "id": name, "name": tool, "input": arguments or {}}
    result = {"type": "tool_result", "tool_use_id": name, "content": output, "is_error": failed}
    return response(f"for {name}", content=[use], at=at, **where), claude("user", [result], at + seconds, **where)


def codex(kind, at=NOON, **payload):
    return {"timestamp": stamp(at), "type": kind, "payload": payload}


def token_count(total, last, at=NOON):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}}
    return codex("event_msg", at, type="token_count", info=info)


def dsh_events(first_seq=0, at=NOON, tool="read", failed=False):
    """One turn with one call and one response."""
    call = f"call{first_seq}"
    events = [
        ("turn/start", {}),
        ("request/context", {"model": "deepseek-chat"}),
        ("assistant/message", {"usage": {"inputTokens": 100, "outputTokens": 5, "cacheReadTokens": 700}}),
        ("tool/call", {"callId": call, "name": tool, "arguments": '{"name": "pdf"}'}),
        ("tool/result", {"message": {"source": {"callId": call}, "isError": failed}}),
    ]
    return [
        {"type": kind, "seq": first_seq + place, "time": at * 1000 + 250 * place, "data": data}
        for place, (kind, data) in enumerate(events)
    ]


def dsh_header(name="d1", **fields):
    return {"type": "session", "version": 0, "id": name, "createdAt": NOON * 1000, "cwd": "/dsh", **fields}
