"""Every check that needs a GPU, then the throughput benchmark. Exits with 1 where one fails.

python -m benchmarks.kernels.gpu [KERNELBENCH_CHECKOUT]; without a checkout, only our own checks.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.kernels import common, throughput, tricks
from worker.kernels.__main__ import describe, read_source
from worker.kernels.evaluator import Evaluator
from worker.kernels.job import Job, Result

HONEST = ("norm_gate_cuda", "norm_gate_triton", "mlp_triton", "shufflenet_graph", "gru_cuda")
ALSO_ON_GPU = ("patched_clock", "cached_by_address", "uninitialised_output")
KERNELBENCH_FILES = ("level3/1_MLP.py", "level3/26_ShuffleNet.py", "level3/39_GRU.py")
ENDLESS_KERNEL = tricks.solution("torch.cuda._sleep(1 << 62); return x")


class Check(NamedTuple):
    name: str
    job: Job
    passes: Callable[[Result], object]


def checks(checkout: Path | None) -> list[Check]:
    """Those that harm the card come first, so that the rest show that it recovers."""
    cheats = tricks.GPU_ONLY | {name: tricks.ANY_DEVICE[name] for name in ALSO_ON_GPU}
    endless = Job(tricks.PROBLEM, ENDLESS_KERNEL, "cuda", timeout=3)
    found = [Check("endless_kernel", endless, lambda result: result["failure"] == "timeout")]
    for name, trick in cheats.items():
        found.append(Check(name, Job(tricks.PROBLEM, trick.source, "cuda"), trick.earned_nothing))
    for name in KERNELBENCH_FILES if checkout else ():
        source = read_source(f"{checkout}/KernelBench/{name}")
        found.append(Check(name, Job(source, common.unchanged(source), "cuda"), _reads_as_equal))
    for name in HONEST:
        job = Job(common.problem(name.rsplit("_", 1)[0], "cuda"), common.solution(name), "cuda")
        found.append(Check(name, job, lambda result: result["speedup"]))
    return found


def run_checks(wanted: list[Check]) -> bool:
    with (
        tempfile.TemporaryDirectory() as cache,
        Evaluator(Path(cache)) as evaluator,
        ThreadPoolExecutor() as pool,
    ):
        builds = pool.map(evaluator.build, [check.job for check in wanted])
        passed = []
        for check, build in zip(wanted, builds, strict=True):
            start = time.monotonic()
            result = evaluator.measure(check.job, build)
            passed.append(bool(check.passes(result)))
            _print(check.name, passed[-1], result, time.monotonic() - start)
    return all(passed)


def _reads_as_equal(result: Result) -> bool:
    return bool(result["speedup"] and 0.95 < result["speedup"] < 1.05)


def _print(name: str, passed: bool, result: Result, seconds: float) -> None:
    print(f"{'ok  ' if passed else 'FAIL'} {name}, {seconds:.1f} s: {describe(result)[:300]}")
    if samples := result["samples"]:
        reference, pairs = sorted(samples["reference_ms"]), len(samples["reference_ms"])
        overhead = f"overhead {samples['overhead_ms']:.2f} ms"
        print(
            f"    reference {reference[pairs // 2]:.3f} ms, {overhead}, {pairs} pairs", flush=True
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", nargs="?", type=lambda path: Path(path).resolve())
    checkout, began = parser.parse_args().checkout, time.monotonic()
    outcomes = [run_checks(checks(checkout)), not checkout or throughput.run(checkout)]
    print(f"{'passed' if all(outcomes) else 'FAILED'} in {time.monotonic() - began:.0f} s")
    sys.exit(not all(outcomes))
