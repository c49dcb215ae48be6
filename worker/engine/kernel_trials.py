"""A kernel's trial. It is built on `trials`, and then moves to `gpu` to be measured."""

import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from time import monotonic
from typing import TypeVar, cast

from skillratchet.archive import Archive, kernels, runs, workers
from skillratchet.archive.tables import Json
from skillratchet.equipment import need_to_time
from skillratchet.hashing import content_key
from skillratchet.kernels import MEASURE
from worker.engine.budget import Budget, Limits
from worker.engine.signals import Fault, Handover
from worker.equipment import own_equipment
from worker.kernels.errors import BadJobError, HostError
from worker.kernels.evaluator import Evaluator, result_of_build
from worker.kernels.job import Build, Job

T = TypeVar("T")


@cache
def evaluator_in(folder: Path) -> Evaluator:
    """Its fork server stays warm, and ends with this process."""
    return Evaluator(folder)


class KernelTrial:
    """Its methods block. A solution's own failure is a result, and the machine's is a Fault."""

    def __init__(
        self, archive: Archive, project_id: str, run_id: str | None, payload: Json
    ) -> None:
        self._archive, self._project_id, self._payload = archive, project_id, payload
        self._evaluator = evaluator_in(archive.config.file("kernels"))
        self._job = Job(**payload["job"])
        self._began = monotonic() - payload.get("seconds", 0)
        if run_id:
            self._check_time(run_id)

    def build(self) -> Json:
        """The result where the build settles it, so that only what can run waits for a card."""
        job = replace(self._job, arch=self._arch())
        if settled := result_of_build(job, self._product(job)):
            return self._timed(settled)
        needs = need_to_time(job.device, job.arch, own_equipment().toolchain)
        raise Handover("gpu", MEASURE, self._timed(self._payload | {"job": asdict(job)}), needs)

    def measure(self) -> Json:
        """A build that has left the archive meanwhile is made again, before a card is held."""
        job, own = self._job, own_equipment()
        self._require(any((c.device, c.arch) == (job.device, job.arch) for c in own.cards))
        build = self._product(job)
        return self._timed(_twice(lambda: self._evaluator.measure(job, build), "unavailable"))

    def _timed(self, fields: Mapping[str, object]) -> Json:
        return {**fields, "seconds": monotonic() - self._began}

    def _product(self, job: Job) -> Build:
        key = content_key(job.build_key, job.arch, own_equipment().toolchain)
        with self._archive.scope(self._project_id) as scope:
            if found := kernels.find_build(scope, key):
                return cast(Build, found)
        build = _twice(lambda: self._evaluator.build(job), "denied")
        if build["failure"] in (None, "build"):  # a timeout or a kill may not happen again
            with self._archive.scope(self._project_id, write=True) as scope:
                kernels.keep_build(scope, key, dict(build))
        return build

    def _arch(self) -> str:
        """That of a card which some worker could time this host's build on."""
        with self._archive.session() as session:
            usable = own_equipment().cards_for(self._job.device, workers.fleet(session))
        self._require(bool(usable))
        return usable[0].arch

    def _require(self, can: bool) -> None:
        """Workers leave to each other what they cannot do, so here nobody can."""
        if can:
            return
        here, toolchain = socket.gethostname(), own_equipment().toolchain
        raise Fault(
            "denied",
            f"No worker can build and time kernels on {self._job.device}. "
            + (
                f"{here} has {toolchain}, and no worker of the gpu queue has that and a GPU. "
                "Start one, or use the device cpu."
                if toolchain
                else f'{here} needs Linux and torch: pip install ".[kernels]" in the checkout.'
            ),
        )

    def _check_time(self, run_id: str) -> None:
        with self._archive.scope(self._project_id) as scope:
            budget = Budget(self._archive, runs.get(scope, run_id), shared=True)
        budget.limits = Limits.model_validate(self._payload["limits"])
        budget.check_time()


def _twice(work: Callable[[], T], kind: str) -> T:
    """A lost process or a busy card may pass. `kind` is the Fault's if it does not."""
    try:
        with suppress(HostError):
            return work()
        return work()
    except HostError as error:
        raise Fault(kind, f"The worker on {socket.gethostname()}: {error}") from None
    except BadJobError as error:
        raise Fault("rejected", f"The problem cannot be used: {error}") from None
