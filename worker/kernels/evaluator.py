"""The evaluator as its callers see it: build without a card, then measure with one."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Self, cast

from worker.kernels import cards
from worker.kernels.cache import BuildCache
from worker.kernels.errors import BadJobError, HostError
from worker.kernels.job import Build, Device, Job, Result, digest, untimed_result
from worker.kernels.server import ForkServer
from worker.kernels.wire import Message


class Evaluator:
    """Keep one for the life of a worker. Its methods block, and any thread may call them.

    A candidate's failure is a result. BadJobError and HostError are raised, and are no score.
    """

    def __init__(self, cache: Path) -> None:
        self._folder = cache.resolve()
        self._builds = BuildCache(self._folder / "builds")
        self._servers = {"cpu": ForkServer("cpu"), "cuda": ForkServer("cuda")}
        self._toolchains: dict[Device, str] = {}
        self._screenings: dict[str, Message] = {}

    def build(self, job: Job) -> Build:
        arch = job.arch or cards.default_arch()
        toolchain = self._toolchain(job.device)
        key = digest(job.build_key, arch, toolchain)
        if cached := self._builds.get(key):
            return cached
        built = self._ask("build", job, arch=arch)
        identity = {"key": job.build_key, "toolchain": toolchain, "arch": arch, "cached": False}
        build = cast(Build, built | identity)
        if build["failure"] in (None, "build"):  # a timeout or a kill may not happen again
            self._builds.put(key, build)
        return build

    def measure(self, job: Job, build: Build) -> Result:
        """Waits for a free card and holds it. Every call is a new sample; none is cached."""
        if build["key"] != job.build_key:
            raise BadJobError("this build was made for another job")
        if settled := result_of_build(job, build):
            return settled
        if build["toolchain"] != (toolchain := self._toolchain(job.device)):
            raise HostError(f"the build needs {build['toolchain']}, and this host has {toolchain}")
        problem = digest(job.problem, job.device, job.policy)
        reply = self._ask(
            "measure",
            job,
            build=build,
            screening=self._screenings.get(problem),
            compile_cache=str(self._folder / "compiled" / problem),
        )
        self._screenings[problem] = reply["screening"]
        return cast(Result, reply["result"])

    def evaluate(self, jobs: Sequence[Job]) -> Iterator[Result]:
        """Results in order. What needs no compiler is timed first, while the rest builds."""
        builders, timers = (ThreadPoolExecutor(len(os.sched_getaffinity(0))) for _ in range(2))

        def start(job: Job) -> Future[Result]:
            build = builders.submit(self.build, job)
            return timers.submit(lambda: self.measure(job, build.result()))

        try:
            order = sorted(range(len(jobs)), key=lambda at: "load_inline" in jobs[at].solution)
            results = {at: start(jobs[at]) for at in order}
            yield from (results[at].result() for at in range(len(jobs)))
        finally:
            for pool in (builders, timers):
                pool.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        for server in self._servers.values():
            server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask(self, action: str, job: Job, **details: object) -> Message:
        return self._servers[job.device].request({"action": action, "job": asdict(job), **details})

    def _toolchain(self, device: Device) -> str:
        if device not in self._toolchains:
            reply = self._servers[device].request({"action": "toolchain"})
            self._toolchains[device] = reply["toolchain"]
        return self._toolchains[device]


def result_of_build(job: Job, build: Build) -> Result | None:
    """The result where the build already settles it, so that no card is needed."""
    if build["failure"]:
        return untimed_result(job, build["failure"], build["reason"])
    if job.evidence == "compiled_only":
        return untimed_result(job, reason=f"compiled for {build['arch']}; running it needs a GPU")
    return None
