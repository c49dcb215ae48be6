"""The example files, as the kernel benchmarks and tests use them."""

import os
from pathlib import Path

from worker.kernels.job import Device

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/kernels"
PROBLEMS = ("norm_gate", "mlp", "shufflenet", "gru")


def problem(name: str, device: Device) -> str:
    return (
        EXAMPLES / "problems" / ("gpu" if device == "cuda" else "cpu") / f"{name}.py"
    ).read_text()


def solution(name: str) -> str:
    return (EXAMPLES / "solutions" / f"{name}.py").read_text()


def unchanged(problem_source: str) -> str:
    """A solution that is the reference itself."""
    return f"{problem_source}\n\nModelNew = Model\n"


def load() -> str:
    return f"load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
