"""The trusted process of one measurement. It holds the card, the answers, the clock and the
verdict, and runs no code from the problem or the solution."""

import contextlib
import os
import secrets
import signal
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from worker.kernels import cards, memory
from worker.kernels.child import Child
from worker.kernels.contestant import Contestant
from worker.kernels.errors import CandidateError, HostError
from worker.kernels.job import Job, untimed_result
from worker.kernels.match import Match
from worker.kernels.runner import Runner
from worker.kernels.wire import Message

REFERENCE_SECONDS = 600


def measure(job: Job, request: Message) -> Message:
    card = cards.hold(cards.candidates(job.device, request["build"]["arch"]))
    signal.alarm(int(job.timeout) + 2 * REFERENCE_SECONDS)  # a wedged driver must not keep the lock
    os.environ["CUDA_VISIBLE_DEVICES"] = card.id if job.device == "cuda" else ""
    with _match(job, card, Path(request["compile_cache"])) as match:
        try:
            result = match.play(request)
        except CandidateError as error:
            result = untimed_result(job, error.failure, str(error))
        except torch.OutOfMemoryError as error:
            if match.screening is None:
                raise HostError("the problem does not fit on this card") from error
            result = untimed_result(job, "memory", "it left too little memory to check its output")
    assert match.screening is not None
    result["device"] = card.name
    result["warnings"] += match.screening["warnings"]
    return {"result": result, "screening": match.screening}


@contextlib.contextmanager
def _match(job: Job, card: cards.Card, compile_cache: Path) -> Iterator[Match]:
    """Both sides are forked before this process starts CUDA or learns any secret."""
    gpu, core = job.device == "cuda", cards.timing_core(card)
    cores = os.sched_getaffinity(0) if gpu else {core}  # CUDA starts faster on several
    kept = [compile_cache] if job.baseline == "compile" else []
    for folder in kept:
        folder.mkdir(parents=True, exist_ok=True)
    blind = replace(job, solution="")
    with (
        Child(lambda: Runner(blind), REFERENCE_SECONDS, cores=cores, gpu=gpu, writable=kept) as one,
        Child(lambda: Runner(job), job.timeout, cores=cores, gpu=gpu) as other,
    ):
        caches = memory.Caches(job.device)
        torch.manual_seed(secrets.randbits(63))
        one.await_start()
        other.await_start()
        sides = (Contestant(child, job.device, caches) for child in (one, other))
        try:
            yield Match(job, *sides, caches=caches, core=core)
        finally:
            one.kill()  # so that both contexts are torn down at once
