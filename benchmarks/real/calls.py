"""Model calls that are kept on disk with their time, so that a stopped run is replayed for free."""

import asyncio
import json
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic

from skillratchet.cli.models import address_for, key_for
from skillratchet.hashing import content_key
from worker.models import Endpoint, Reply, Request
from worker.models.client import Model

CALL_SECONDS = 3600  # a long reply from a small machine that serves several runs


def endpoint_of(model: str, base_url: str | None) -> Endpoint:
    provider, _, name = model.partition(":")
    if provider not in ("local", "openai", "anthropic", "google", "openai-compatible") or not name:
        raise ValueError(f"Write {model!r} as PROVIDER:NAME, such as openai-compatible:{model}.")
    address, key = base_url or address_for(provider), key_for(provider)
    return Endpoint(provider, name, address, key, max_concurrency=64, call_seconds=CALL_SECONDS)


class SharedClock:
    """Wall time, divided equally among the calls in flight. So runs' times add up to the whole."""

    def __init__(self) -> None:
        self._in_flight, self._reading, self._read_at = 0, 0.0, monotonic()

    def read(self, joining: int) -> float:
        now = monotonic()
        self._reading += (now - self._read_at) / max(self._in_flight, 1)
        self._in_flight, self._read_at = self._in_flight + joining, now
        return self._reading


class Calls:
    """Serves every run's thread from one event loop."""

    def __init__(self, log: Path, endpoints: dict[str, Endpoint]) -> None:
        self._log, self._endpoints, self._clock = log, endpoints, SharedClock()
        self._models: dict[str, Model] = {}
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a+b") as file:
            file.seek(0)
            whole = file.read().rpartition(b"\n")
            file.truncate(len(whole[0] + whole[1]))  # a kill may have cut the last line short
        self._known = {key: Reply(**reply) for key, reply in map(json.loads, whole[0].splitlines())}
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def complete(self, model: str, request: Request, repeat: int) -> Reply:
        key = content_key(model, self._endpoints[model].base_url, request, repeat)
        if key not in self._known:
            asyncio.run_coroutine_threadsafe(self._pay(key, model, request), self._loop).result()
        return self._known[key]

    async def _pay(self, key: str, name: str, request: Request) -> None:
        if name not in self._models:
            self._models[name] = Model(self._endpoints[name], print)
        await self._models[name].ready()
        began = self._clock.read(+1)
        try:
            reply = await self._models[name].complete(request)
        finally:
            seconds = self._clock.read(-1) - began
        if key not in self._known:  # two runs that asked at once must both replay
            self._known[key] = reply = reply.model_copy(update={"seconds": seconds})
            with self._log.open("a") as file:
                print(json.dumps([key, reply.model_dump()]), file=file)


@dataclass
class Meter:
    """One run's calls, one at a time. A kept reply is charged as if it were paid for again."""

    calls: Calls
    most_tokens: int
    seconds: float = 0
    cut_off: int = 0  # replies that reached `most_tokens`
    _asked: Counter[str] = field(default_factory=Counter)
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def complete(self, model: str, request: Request) -> Reply:
        limit = min(request.max_tokens, self.most_tokens)
        request = request.model_copy(update={"max_tokens": limit})
        with self._turn:
            self._asked[key := content_key(model, request)] += 1
            reply = self.calls.complete(model, request, self._asked[key])
            self.seconds += reply.seconds
            self.cut_off += reply.truncated and limit == self.most_tokens
        return reply
