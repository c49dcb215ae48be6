"""A scripted OpenAI-compatible server on loopback."""

import json
import sys
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str = "Refused."
    code: str | None = None


@dataclass(frozen=True)
class Call:
    body: dict
    key: str

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        return "\n".join(text_of(message) for message in self.body["messages"])

    @property
    def system(self):
        return "\n".join(text_of(m) for m in self.body["messages"] if m["role"] == "system")

    @property
    def last(self):
        return text_of(self.body["messages"][-1])

    @property
    def fields(self):
        """The top-level fields of the JSON that was asked for."""
        asked = self.body.get("response_format", {}).get("json_schema", {})
        return set(asked.get("schema", {}).get("properties", {}))

    def tokens(self, reply):
        """Read and written."""
        return len(self.prompt) // 4, len(json.dumps(reply)) // 4


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)


def tool_call(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}


class ModelServer(ThreadingHTTPServer):
    """`respond(call)` gives a text, a Refusal, or a message's fields (and `finish_reason`)."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond = respond
        self.answered = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def calls_to(self, model):
        return [call for call in self.answered if call.model == model]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # tests kill workers mid-call
            super().handle_error(request, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = Call(body, self.headers.get("Authorization", "").removeprefix("Bearer "))
        reply = self.server.respond(call)
        if isinstance(reply, Refusal):
            return self.send(
                reply.status, {"error": {"message": reply.message, "code": reply.code}}
            )
        self.server.answered.append(call)
        message = {"role": "assistant"} | ({"content": reply} if isinstance(reply, str) else reply)
        finish = message.pop("finish_reason", "tool_calls" if "tool_calls" in message else "stop")
        read, written = call.tokens(reply)
        usage = {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        }
        choice = {"index": 0, "message": message, "finish_reason": finish}
        completion = {"id": "c", "object": "chat.completion", "created": 0, "model": call.model}
        return self.send(200, completion | {"choices": [choice], "usage": usage})

    def send(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
