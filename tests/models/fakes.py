"""A loopback provider that records requests and answers from a script."""

import asyncio
import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from worker.models import Endpoint, Message, Request
from worker.models.client import Model
from worker.models.retries import Retries

QUICK = Retries(attempts=3, first_delay=0.002, max_delay=0.01, patience=5)
KEY = "key-of-the-connection"
HELLO = (Message(role="system", content="Be brief."), Message(role="user", content="Hello"))


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict
    at: float


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(Seen(self.path, headers, body, time.monotonic()))
        if answer is None:
            self.close_connection = True
            return
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in ({"content-type": "application/json"} | answer.headers).items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class FakeProvider(ThreadingHTTPServer):
    """Each step is an Answer, a function of the request, or None to hang up. The last repeats."""

    request_queue_size = 128

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.seen = script, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def answer(self, seen):
        step = self.script[min(len(self.seen), len(self.script) - 1)]
        self.seen.append(seen)
        return step(seen) if callable(step) else step

    def endpoint(self, provider="openai-compatible", model="some-model", **options):
        return Endpoint(provider, model, **{"base_url": self.url, "api_key": KEY} | options)

    def handle_error(self, *_):
        pass  # a client that timed out has hung up


def ask(endpoint, retries=QUICK, **request):
    return ask_all(endpoint, [Request(**{"messages": HELLO} | request)], retries)[0]


def ask_all(endpoint, requests, retries=QUICK):
    async def run():
        model = Model(endpoint, retries=retries)
        try:
            return await asyncio.gather(*map(model.complete, requests))
        finally:
            await model.aclose()

    return asyncio.run(run())


def error(status, message="No.", headers=None, **fields):
    return Answer({"error": {"message": message, **fields}}, status, headers or {})


def chat(content="Hi", finish="stop", **message):
    message = {"role": "assistant", "content": content, **message}
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
    return Answer(
        {
            "id": "c1",
            "object": "chat.completion",
            "created": 1,
            "model": "some-model",
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": 60}},
        }
    )


def chat_call(name, arguments):
    call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return chat(None, "tool_calls", tool_calls=[call])


def claude(*blocks, stop="end_turn"):
    usage = {"input_tokens": 30, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 60}
    return Answer(
        {
            "id": "m1",
            "type": "message",
            "role": "assistant",
            "model": "claude-opus-4-6",
            "content": list(blocks),
            "stop_reason": stop,
            "usage": usage | {"output_tokens": 7},
        }
    )


def gemini(*parts, finish="STOP"):
    content = {"role": "model", "parts": list(parts)}
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60}
    return Answer(
        {
            "candidates": [{"content": content, "finishReason": finish}],
            "usageMetadata": usage | {"candidatesTokenCount": 3, "thoughtsTokenCount": 4},
        }
    )
