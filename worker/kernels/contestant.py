"""One side of a measurement as the judge drives it. It runs only when it is spoken to."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from worker.kernels import memory
from worker.kernels.child import Child
from worker.kernels.errors import CandidateError
from worker.kernels.timing import Clocks
from worker.kernels.wire import Message

_MALFORMED = (KeyError, IndexError, TypeError, ValueError, OverflowError, OSError, AttributeError)


@dataclass(frozen=True)
class Call:
    output: torch.Tensor
    clocks: Clocks
    kept_inputs: bool


class Contestant:
    def __init__(self, child: Child, device: str, caches: memory.Caches) -> None:
        self.child = child
        self.call_limit = math.inf
        self._device, self._caches = device, caches
        self._gpu = device == "cuda"
        self._memory: memory.Memory = (
            memory.CardMemory() if self._gpu else memory.ProcessMemory(child.pid)
        )

    def await_first_call(self, like: "Contestant | None" = None) -> float:
        """Its seconds. The output's shape and type are those of `like`, or else of this call."""
        reply = self.child.receive(self.call_limit)
        self.child.pause()
        with _distrust():
            self._expected: Message = like._expected if like else reply["output"]
            self._check_form(reply["output"])
            return float(reply["seconds"])

    def ask(self, method: str, limit: float = math.inf, **arguments: Any) -> Message:
        self.child.send(method, **arguments)
        self.child.resume()
        reply = self.child.receive(limit)
        self.child.pause()
        return reply

    def draw(self, seed: int) -> list[torch.Tensor]:
        """The problem's inputs. Only the reference is asked."""
        described = self.ask("draw", seed=seed)["inputs"]
        with _distrust():
            inputs = [self._read(entry["place"], self._empty(entry)) for entry in described]
        for tensor in inputs:
            memory.synchronize(tensor)
        return inputs

    def call(self, inputs: list[torch.Tensor], seed: int, *, move: bool) -> Call:
        prepared = self.ask("prepare", seed=seed, move=move)
        with _distrust():
            slots = list(zip([e["place"] for e in prepared["inputs"]], inputs, strict=True))
            output, clocks = self._timed(slots)
            kept = all(_same(self._read(at, torch.empty_like(x)), x) for at, x in slots)
        return Call(output, clocks, kept)

    def _timed(self, slots: list[tuple[Message, torch.Tensor]]) -> tuple[torch.Tensor, Clocks]:
        """A paused process does nothing, but its card may. So on a GPU the judge's clock runs from
        before the inputs are released until it holds a copy of the output."""
        buffer = self._empty(self._expected)
        released = time.perf_counter()
        for place, tensor in slots:
            self._memory.write(place, tensor)
        self._caches.flush()
        resumed = time.perf_counter()
        reply = self.ask("run", self.call_limit)
        paused = time.perf_counter()
        output = self._collect(reply["output"], buffer)
        outer = time.perf_counter() - released if self._gpu else paused - resumed
        claimed = float(reply["seconds"])
        return output, Clocks(min(claimed, outer) if math.isfinite(claimed) else outer, outer)

    def _collect(self, described: Message, buffer: torch.Tensor) -> torch.Tensor:
        self._check_form(described)
        order = described["order"]
        if sorted(order) != list(range(buffer.dim())):
            raise ValueError("the axes are not a permutation")
        dense = self._read(described["place"], buffer.view([buffer.size(axis) for axis in order]))
        memory.synchronize(dense)
        return dense.permute([order.index(axis) for axis in range(buffer.dim())])

    def _check_form(self, output: Message) -> None:
        for aspect in ("shape", "dtype"):
            if output[aspect] != (expected := self._expected[aspect]):
                found = str(output[aspect])[:100]
                raise CandidateError("wrong", f"the output's {aspect} is {found}, not {expected}")

    def _empty(self, described: Message) -> torch.Tensor:
        dtype = getattr(torch, described["dtype"])
        return torch.empty(described["shape"], dtype=dtype, device=self._device)

    def _read(self, place: Message, into: torch.Tensor) -> torch.Tensor:
        self._memory.read(place, into)
        return into


def _same(one: torch.Tensor, other: torch.Tensor) -> bool:
    return torch.equal(memory.raw(one), memory.raw(other))


@contextlib.contextmanager
def _distrust() -> Iterator[None]:
    """Whatever a child says may be false, and then the fault is the child's."""
    try:
        yield
    except _MALFORMED as error:
        raise CandidateError("rule", f"its reply names no usable tensor: {error!r:.200}") from error
