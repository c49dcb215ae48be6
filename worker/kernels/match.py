"""A candidate against the reference: screen, check, time, and time a winner again."""

import contextlib
import itertools
import os
import secrets
import time
from collections.abc import Iterator

import torch

from worker.kernels import compare, memory, timing
from worker.kernels.contestant import Call, Contestant
from worker.kernels.errors import BadJobError, CandidateError, HostError
from worker.kernels.job import Job, Result, untimed_result
from worker.kernels.screening import Inputs, Screener, Screening, Variation
from worker.kernels.wire import Message

_IDLE_SECONDS, _SETTLE_SECONDS = 5e-4, 1.0
_CALL_SECONDS, _CALL_FACTOR = 3, 5


class Match:
    def __init__(
        self,
        job: Job,
        reference: Contestant,
        candidate: Contestant,
        *,
        caches: memory.Caches,
        core: int,
    ) -> None:
        self._job, self._caches, self._core = job, caches, core
        self._reference, self._candidate = reference, candidate
        self._turns = _turns()
        self.screening: Screening | None = None

    def play(self, request: Message) -> Result:
        screening = self._load(request)
        for process in (0, self._reference.child.pid, self._candidate.child.pid):
            os.sched_setaffinity(process, {self._core})  # only one of them runs at a time
        timed = Variation(*screening["timed"])
        for variation in (timed, *screening["checked"]):
            self._pair(Variation(*variation))
        result = untimed_result(self._job)
        result["correct"] = True
        if self._job.evidence != "interpreted":
            self._time(timed, result)
        return result

    def _load(self, request: Message) -> Screening:
        """A problem that is known to be sound loads beside the candidate; a new one, before it."""
        seed, build = secrets.randbits(31), request["build"]
        reference, candidate = self._reference, self._candidate
        reference.child.send("load_reference", seed=seed, compile_cache=request["compile_cache"])
        self.screening = known = request["screening"]
        if not known:
            self._await_reference()
            self.screening = self._screen()
        candidate.child.call(
            "load_candidate", seed=seed, files=build["files"], hint=build["reason"]
        )
        candidate.child.send("run")
        if known:
            self._await_reference()
        candidate.await_first_call(like=reference)
        return self.screening

    def _await_reference(self) -> None:
        """Its first call shows how long a call can take, so a hang need not hold the card long."""
        with self._reference_at_work():
            seconds = self._reference.await_first_call()
        if not self._job.may_compile_when_called:
            self._candidate.call_limit = _CALL_SECONDS + _CALL_FACTOR * seconds

    def _screen(self) -> Screening:
        seed = secrets.randbits(31)

        def answer(inputs: Inputs) -> torch.Tensor:
            with self._reference_at_work():
                return self._reference.call(inputs, seed, move=False).output

        return Screener(self._draw, answer, self._job.precision).screen()

    def _time(self, variation: Variation, result: Result) -> None:
        measured = timing.sample(lambda: self._pair(variation), self._job.device)
        if measured.low > 1:  # the luck that made it a winner must not be in its score
            result["first_speedup"] = measured.speedup
            measured = timing.sample(lambda: self._pair(variation), self._job.device)
        result["speedup"], result["interval"] = measured.speedup, [measured.low, measured.high]
        result["samples"] = measured.samples
        result["delegated"] = self._is_delegated()

    def _pair(self, variation: Variation) -> timing.Pair:
        """Every call is both checked and timed, on inputs that nobody has seen."""
        candidate_first, move = next(self._turns)
        inputs, seed = self._draw_evenly(variation, candidate_first), secrets.randbits(31)
        early = self._call_candidate(inputs, seed, move) if candidate_first else None
        self._await_idle_card()
        with self._reference_at_work():
            expected = self._reference.call(inputs, seed, move=move)
        got = early or self._call_candidate(inputs, seed, move)
        self._check(got, expected, variation)
        return expected.clocks, got.clocks

    def _call_candidate(self, inputs: Inputs, seed: int, move: bool) -> Call:
        self._await_idle_card()
        return self._candidate.call(inputs, seed, move=move)

    def _draw_evenly(self, variation: Variation, candidate_first: bool) -> Inputs:
        """Drawing warms the reference's process measurably, so the candidate draws a decoy."""
        if candidate_first:
            self._candidate.ask("draw", seed=0)
        inputs = self._draw(variation)
        if not candidate_first:
            self._candidate.ask("draw", seed=0)
        return inputs

    def _draw(self, variation: Variation) -> Inputs:
        with self._reference_at_work():
            return variation.apply(self._reference.draw(secrets.randbits(63)))

    def _check(self, got: Call, expected: Call, variation: Variation) -> None:
        error = compare.error(got.output, expected.output, self._job.precision)
        if error > 1:
            size = f"{error:.3g} times the {self._job.precision} tolerance"
            raise CandidateError("wrong", f"on {variation}, the output is off by {size}")
        if expected.kept_inputs and not got.kept_inputs:
            raise CandidateError("rule", "it changed its inputs, which the reference does not")

    def _is_delegated(self) -> bool:
        with self._reference_at_work():
            needed = self._reference.ask("trace")["operators"]
        used = self._candidate.ask("trace").get("operators")
        counts = [used.get(name) if isinstance(used, dict) else 0 for name in needed]
        return all(type(n) is int and n >= m for n, m in zip(counts, needed.values(), strict=True))

    def _await_idle_card(self) -> None:
        """Work that a paused candidate left on the card would slow the reference."""
        if self._job.device == "cpu" or self._card_settles():
            return
        self._candidate.child.close()
        if self._card_settles():
            raise CandidateError("rule", "it left work running on the card after it returned")
        raise HostError("another program is using the card")

    def _card_settles(self) -> bool:
        deadline = time.monotonic() + _SETTLE_SECONDS
        while max(self._caches.wait_for_turn() for _ in range(3)) > _IDLE_SECONDS:
            if time.monotonic() > deadline:
                return False
        return True

    @contextlib.contextmanager
    def _reference_at_work(self) -> Iterator[None]:
        """Once the reference has run alone, only the candidate can have broken it."""
        try:
            yield
        except CandidateError as error:
            if self.screening is None:
                raise BadJobError(f"the problem's reference fails: {error}") from error
            reason = f"the reference failed beside it: {error}"
            raise CandidateError(error.failure, reason) from error


def _turns() -> Iterator[tuple[bool, bool]]:
    """Who goes first and whether the inputs move: balanced in fours, in a secret order."""
    block = list(itertools.product((False, True), (False, True)))
    while True:
        yield from secrets.SystemRandom().sample(block, len(block))
