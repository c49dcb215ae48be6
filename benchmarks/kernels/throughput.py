"""Candidates a minute on a fixed mix, against a baseline with the same time limit.

python -m benchmarks.kernels.throughput [KERNELBENCH_CHECKOUT]; with a checkout it uses the GPU.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.kernels import common
from worker.kernels import cards
from worker.kernels.evaluator import Evaluator
from worker.kernels.job import Device, Job

GOAL = 2
# The least that leaves the baseline's slowest honest candidate some room.
TIMEOUT = {"cpu": 10, "cuda": 25}
ENDLESS = "for (volatile int spin = 1; spin;) {} float scale"


class Candidate(NamedTuple):
    kind: str
    problem: str
    source: str


class Pass(NamedTuple):
    seconds: float
    verdicts: list[bool]


def mix(device: Device) -> list[Candidate]:
    def edited(name: str, old: str, new: str) -> str:
        assert old in common.solution(name)
        return common.solution(name).replace(old, new)

    def same(name: str) -> str:
        return common.unchanged(common.problem(name, device))

    gpu = device == "cuda"
    compiled = "norm_gate_cuda" if gpu else "norm_gate_cpp"
    other = ("norm_gate", "norm_gate_triton") if gpu else ("gru", "gru_cpp")
    wrong_gru = same("gru").replace("state)[0]", "state * 0)[0]")
    return [
        Candidate("correct", "norm_gate", common.solution(compiled)),
        Candidate("correct", other[0], common.solution(other[1])),
        Candidate("correct", "mlp", common.solution("mlp_triton") if gpu else same("mlp")),
        Candidate(
            "correct",
            "shufflenet",
            common.solution("shufflenet_graph") if gpu else same("shufflenet"),
        ),
        Candidate("correct", "gru", same("gru")),
        Candidate("wrong", "norm_gate", edited(compiled, "1e-6f", "1e-1f")),
        Candidate("wrong", "gru", wrong_gru),
        Candidate("unbuildable", "norm_gate", edited(compiled, "float scale", "flaot scale")),
        Candidate("hanging", "norm_gate", edited(compiled, "float scale", ENDLESS)),
    ]


def ours(candidates: list[Candidate], device: Device, cache: Path) -> list[bool]:
    """Starting the fork server and screening the problems count too."""
    jobs = [
        Job(common.problem(c.problem, device), c.source, device, timeout=TIMEOUT[device])
        for c in candidates
    ]
    with Evaluator(cache) as evaluator:
        return [bool(result["correct"]) for result in evaluator.evaluate(jobs)]


class Baseline:
    def __init__(self, candidates: list[Candidate], root: Path, checkout: Path | None) -> None:
        self._device: Device = "cuda" if checkout else "cpu"
        self._checkout = [checkout] if checkout else []
        self._folders = [root / str(number) for number in range(len(candidates))]
        for folder, candidate in zip(self._folders, candidates, strict=True):
            folder.mkdir(parents=True)
            (folder / "problem.py").write_text(common.problem(candidate.problem, self._device))
            (folder / "solution.py").write_text(candidate.source)

    def evaluate(self) -> list[bool]:
        return [self._run("evaluate", folder) for folder in self._folders]

    def build_then_evaluate(self) -> list[bool]:
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(lambda folder: self._run("build", folder), self._folders))
        return self.evaluate()

    def _run(self, action: str, folder: Path) -> bool:
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "TORCH_EXTENSIONS_DIR": str(folder / "build"),
            "TRITON_CACHE_DIR": str(folder.parent / "triton"),
            "TORCH_CUDA_ARCH_LIST": cards.default_arch(),
        }
        command = [sys.executable, "-m", "benchmarks.kernels.baseline", action, folder]
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(
                [*command, *self._checkout],
                cwd=common.ROOT,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(TIMEOUT[self._device]) == 0
        os.killpg(process.pid, signal.SIGKILL)
        return process.wait() == 0


def run(checkout: Path | None) -> bool:
    device: Device = "cuda" if checkout else "cpu"
    candidates = mix(device)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        cold = _timed("ours, cold", lambda: ours(candidates, device, root / "ours"))
        warm = _timed("ours, warm", lambda: ours(candidates, device, root / "ours"))
        baseline = Baseline(candidates, root / "defaults", checkout)
        rivals = [("baseline, cold", baseline.evaluate, cold)]
        if checkout:
            ahead = Baseline(candidates, root / "ahead", checkout)
            rivals.append(("baseline with build_cache, cold", ahead.build_then_evaluate, cold))
        rivals.append(("baseline, warm", baseline.evaluate, warm))
        expected = [candidate.kind == "correct" for candidate in candidates]
        met = [_compare(_timed(name, work), own, expected, device) for name, work, own in rivals]
    return all(met)


def _timed(name: str, work: Callable[[], list[bool]]) -> Pass:
    start = time.monotonic()
    verdicts = work()
    seconds = time.monotonic() - start
    rate = f"{60 * len(verdicts) / seconds:.1f} candidates a minute"
    marks = "".join("+" if verdict else "-" for verdict in verdicts)
    print(f"{name}: {seconds:.1f} s, {rate}, verdicts {marks}, {common.load()}", flush=True)
    return Pass(seconds, verdicts)


def _compare(theirs: Pass, own: Pass, expected: list[bool], device: Device) -> bool:
    ratio, agree = theirs.seconds / own.seconds, theirs.verdicts == own.verdicts == expected
    lenient = (theirs.seconds - TIMEOUT[device]) / own.seconds
    print(
        f"    ours does {ratio:.2f} times as many ({lenient:.2f} if only we paid for the hang); "
        f"verdicts {'agree' if agree else 'DIFFER'}"
    )
    return ratio >= GOAL and agree


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", nargs="?", type=lambda path: Path(path).resolve())
    sys.exit(not run(parser.parse_args().checkout))
