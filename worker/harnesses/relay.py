"""The one address that sandboxed code can reach. Each request becomes a call to the target.

So calls are journaled, budgeted and metered like any others, the key stays outside, and a program
that speaks one provider's format can use a model on any connection.
"""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from time import monotonic
from typing import TypeVar

from worker.harnesses.base import Environment
from worker.harnesses.http import Response, serve
from worker.harnesses.loop import OutOfTurns, Stop, as_message, ask_or_stop
from worker.harnesses.wires import WIRES
from worker.harnesses.wires.base import Wire
from worker.models import Message, Reply, Request, ToolCall
from worker.sandbox.types import Endpoint

T = TypeVar("T")
PORT = 8099
URL = f"http://127.0.0.1:{PORT}"
NO_KEY = "none-needed"
_TICK = 0.05
_OVER = "The rollout is over."


class Relay:
    def __init__(self, environment: Environment, max_turns: int, socket: Path) -> None:
        self.endpoint = Endpoint(socket, PORT)
        self.threads: list[list[Message]] = []  # each conversation, as it last stood
        self.answer = ""  # the latest reply, leaving out side questions such as a title
        self.turns = 0
        self.watcher: Callable[[], None] | None = None  # sees each request, and may raise Stop
        self._environment, self._max_turns = environment, max_turns
        self._issued: dict[str, ToolCall] = {}
        self._calls: set[asyncio.Task[Reply]] = set()
        self._cause: BaseException | None = None  # the first that a call raised
        self._over = False

    @property
    def messages(self) -> list[Message]:
        return [message for thread in self.threads for message in thread]

    async def supervise(self, command: Awaitable[T], seconds: float) -> T:
        """Run the command until it ends, or a call raises, or its own time is up.

        The clock stands still while the model is asked, so a slow provider fails no rollout.
        """
        running = asyncio.ensure_future(command)
        try:
            in_time = await self._watch(running, seconds)
        finally:
            self._over = True
            running.cancel()
            await asyncio.wait([running])
        if self._calls:  # they are paid for, so they must reach the journal
            await asyncio.gather(*self._calls, return_exceptions=True)
        if self._cause:  # an outage outranks whatever the code made of it
            raise self._cause
        if not in_time:
            raise Stop(f"The agent's own code took more than {seconds:g} seconds.")
        return running.result()

    async def _watch(self, running: asyncio.Future[T], seconds: float) -> bool:
        while not running.done() and not self._cause and seconds > 0:
            began = monotonic()
            await asyncio.wait([running], timeout=_TICK)
            seconds -= 0 if self._calls else monotonic() - began
        return running.done()

    async def respond(self, path: str, body: bytes) -> Response:
        wire = next((wire for end, wire in WIRES.items() if path.endswith(end)), None)
        if wire is None:
            return _refusal(404, f"Only these paths are served: {', '.join(WIRES)}.")
        try:
            asked = json.loads(body)
            request = self._bounded(wire.read(asked))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            return _refusal(400, f"The request cannot be read: {error!r:.500}")
        if self._over or self._cause:
            return _refusal(400, _OVER)
        call = asyncio.create_task(self._ask(request))
        self._calls.add(call)
        call.add_done_callback(self._settle)
        await asyncio.wait([call])
        return _refusal(400, _OVER) if self._cause else _written(wire, asked, call.result())

    def _settle(self, call: asyncio.Task[Reply]) -> None:
        self._calls.discard(call)
        cause = None if call.cancelled() else call.exception()
        self._cause = self._cause or cause

    def _bounded(self, request: Request) -> Request:
        """Under the run's settings, and checked, so that a malformed one is its sender's fault."""
        settings, called = self._environment.settings, set[str | None]()
        for message in request.messages:
            called |= {call.id for call in message.tool_calls}
            if message.role == "tool" and message.tool_call_id not in called:
                raise ValueError("a tool result answers no tool call")
        if not any(message.role == "user" for message in request.messages):
            raise ValueError("there is no user message")
        request.model_dump_json()  # half a surrogate pair could not be sent or stored
        limits = {"max_tokens": settings.max_tokens, "temperature": settings.temperature}
        return request.model_copy(update=limits)

    async def _ask(self, request: Request) -> Reply:
        thread = self._thread_of(request)
        if self.watcher:
            self.watcher()
        if self.turns >= self._max_turns:
            raise OutOfTurns(self._max_turns)
        self.turns += 1
        messages = tuple(map(self._with_signatures, request.messages))
        sent = request.model_copy(update={"messages": messages})
        reply = self._with_own_ids(await ask_or_stop(self._environment.ask_target, sent))
        thread.append(as_message(reply))
        if request.tools or len(self.threads) == 1:
            self.answer = "" if reply.tool_calls else reply.text
        return reply

    def _thread_of(self, request: Request) -> list[Message]:
        """A request goes on with the conversation whose last reply it repeats."""
        said = [_mark(message) for message in request.messages if message.role == "assistant"]
        for thread in reversed(self.threads):
            if thread[-1].role == "assistant" and _mark(thread[-1]) in said:
                thread[:] = request.messages
                return thread
        self.threads.append(list(request.messages))
        return self.threads[-1]

    def _with_own_ids(self, reply: Reply) -> Reply:
        """Some servers repeat an id, or give one that another format does not allow."""
        calls = []
        for call in reply.tool_calls:
            self._issued[id := f"call_{len(self._issued) + 1}"] = call
            calls.append(call.model_copy(update={"id": id, "signature": None}))
        return reply.model_copy(update={"tool_calls": tuple(calls)})

    def _with_signatures(self, message: Message) -> Message:
        """The provider gets back its own ids, and the reasoning state that came with them."""
        calls = tuple(self._issued.get(call.id, call) for call in message.tool_calls)
        answered = self._issued.get(message.tool_call_id or "")
        id = answered.id if answered else message.tool_call_id
        return message.model_copy(update={"tool_calls": calls, "tool_call_id": id})


@asynccontextmanager
async def open_relay(environment: Environment, max_turns: int) -> AsyncIterator[Relay]:
    with tempfile.TemporaryDirectory(prefix="relay-") as folder:
        relay = Relay(environment, max_turns, Path(folder, "socket"))
        async with serve(relay.endpoint.socket, relay.respond):
            yield relay


def _mark(message: Message) -> object:
    return [call.id for call in message.tool_calls] or message.content.strip()


def _written(wire: Wire, asked: dict[str, object], reply: Reply) -> Response:
    whole = wire.write(asked, reply)
    if not asked.get("stream"):
        return Response(200, "application/json", json.dumps(whole).encode())
    return Response(200, "text/event-stream", "".join(wire.stream(whole)).encode())


def _refusal(status: int, message: str) -> Response:
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return Response(status, "application/json", json.dumps(error).encode())
