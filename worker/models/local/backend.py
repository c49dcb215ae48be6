"""Ask this host's server for a local model, starting it whenever it is not running."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from worker.models.connect import connect
from worker.models.local import text_tools
from worker.models.local.host import Host
from worker.models.types import Endpoint, Message, ModelError, Reply, Request

if TYPE_CHECKING:
    from worker.models.remote import Remote

# A choice that follows a space is the same token as in the skill's text. At the start of a reply it
# splits into other tokens, which a small model does not connect with it.
OPENING = "Answer:"


class Local:
    def __init__(self, endpoint: Endpoint, on_progress: Callable[[str], None]) -> None:
        self._host = Host(endpoint.model)
        self._on_progress = on_progress
        self._loop = asyncio.get_running_loop()
        self._closed = False
        self._call_seconds = endpoint.call_seconds
        self._remote: Remote | None = None
        self._starting = asyncio.Lock()
        self._tokens_to_tell: dict[tuple[str, ...], int] = {}

    @classmethod
    async def open(cls, endpoint: Endpoint, on_progress: Callable[[str], None]) -> Self:
        local = cls(endpoint, on_progress)
        try:
            await local._server()
        except BaseException:
            await local.aclose()
            raise
        return local

    async def ask(self, request: Request) -> Reply:
        if any(message.images for message in request.messages):
            raise ModelError("rejected", "A local model cannot read images.")
        server = await self._server()
        messages = tuple(map(text_tools.write_calls, request.messages))
        request = request.model_copy(
            update={"messages": messages, "temperature": request.temperature or 0.0}
        )
        if request.choices and not request.tools:
            return await self._choose(server, request)
        reply = await server.ask(request)
        return text_tools.read_calls(reply) if request.tools else reply

    async def aclose(self) -> None:
        self._closed = True
        self._host.release()
        if self._remote:
            await self._remote.aclose()

    def _say(self, line: str) -> None:
        """Called from the thread that prepares the model, which this also stops when unwanted."""
        if self._closed:
            raise asyncio.CancelledError
        self._loop.call_soon_threadsafe(self._on_progress, line)

    async def _choose(self, server: "Remote", request: Request) -> Reply:
        """Generate only enough tokens to tell the choices apart: the grammar forces the rest."""
        choices = request.choices
        grammar = "root ::= " + " | ".join(json.dumps(f" {c}", ensure_ascii=False) for c in choices)
        messages = (*request.messages, Message(role="assistant", content=OPENING))
        enough = self._tokens_to_tell.get(choices, 1)
        seconds = 0.0
        while True:
            limit = min(enough, request.max_tokens)
            bare = request.model_copy(
                update={"messages": messages, "choices": (), "max_tokens": limit}
            )
            reply = await server.ask(bare, {"grammar": grammar})
            seconds += reply.seconds
            text = reply.text.removeprefix(OPENING).removeprefix(" ")
            reply = reply.model_copy(update={"text": text, "seconds": seconds})
            begun = {choice for choice in choices if choice.startswith(reply.text)}
            if reply.truncated and len(begun) == 1:
                return reply.model_copy(update={"text": begun.pop(), "truncated": False})
            if not reply.truncated or limit == request.max_tokens:
                return reply
            enough = self._tokens_to_tell[choices] = enough + 1 + enough // 4

    async def _server(self) -> "Remote":
        async with self._starting:
            endpoint = self._host.running() or await asyncio.to_thread(self._host.start, self._say)
            endpoint = replace(endpoint, call_seconds=self._call_seconds)
            if self._remote is None or self._remote.endpoint != endpoint:
                stale, self._remote = self._remote, await connect(endpoint)
                if stale:
                    await stale.aclose()
            return self._remote
