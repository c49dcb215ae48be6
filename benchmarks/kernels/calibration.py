"""Is the interval honest? Times the reference against itself, in fresh processes each try.

python -m benchmarks.kernels.calibration [--device cuda] [--tries 100]
"""

import argparse
import itertools
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.kernels import common
from worker.kernels.evaluator import Evaluator
from worker.kernels.job import Device, Job, Result

COVERAGE, WIDTH = 0.9, {"cpu": 0.10, "cuda": 0.03}


def run(evaluator: Evaluator, device: Device, tries: int) -> bool:
    start = time.monotonic()
    results: dict[str, list[Result]] = {}
    for name in itertools.islice(itertools.cycle(common.PROBLEMS), tries):
        source = common.problem(name, device)
        job = Job(source, common.unchanged(source), device)
        result = evaluator.measure(job, evaluator.build(job))
        if not result["correct"]:
            raise SystemExit(f"{name} failed against itself: {result['reason']}")
        results.setdefault(name, []).append(result)
    for name, group in results.items():
        _report(name, group)
    covered, width = _report("all", list(itertools.chain(*results.values())))
    print(f"{result['device']}, {time.monotonic() - start:.0f} s, {common.load()}", flush=True)
    return covered >= COVERAGE * tries and width < WIDTH[device]


def _report(name: str, results: list[Result]) -> tuple[int, float]:
    intervals = [result["interval"] for result in results if result["interval"]]
    speedups = sorted(result["speedup"] or 0 for result in results)
    covered = sum(low <= 1 <= high for low, high in intervals)
    width = median(high - low for low, high in intervals)
    print(
        f"{name:11} 1.00 inside {covered}/{len(results)}, median width {width:.1%}, "
        f"speedup {median(speedups):.3f} ({speedups[0]:.3f} to {speedups[-1]:.3f})"
    )
    return covered, width


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--tries", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache, Evaluator(Path(cache)) as shared:
        sys.exit(not run(shared, options.device, options.tries))
