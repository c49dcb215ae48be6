"""One candidate in one fresh process, as KernelBench's batch script does it.

On a GPU this calls the evaluator in a KernelBench checkout. That refuses to run on a CPU, so there
its protocol is followed instead. Nothing here is sandboxed: it is for the benchmark's own mix only.

python baseline.py build|evaluate FOLDER [CHECKOUT]; FOLDER holds problem.py and solution.py.
"""

import importlib
import importlib.util
import runpy
import sys
import time
import types
from pathlib import Path
from typing import Any
from unittest import mock

import torch

TRIALS, WARM_UPS, TIMED_RUNS = 5, 3, 100


def kernelbench(action: str, folder: Path, checkout: Path) -> bool:
    evaluator = _import_evaluator(checkout)
    problem, solution = ((folder / name).read_text() for name in ("problem.py", "solution.py"))
    if action == "build":
        return bool(evaluator.build_compile_cache(solution, build_dir=folder / "build")[0])
    torch.backends.cudnn.allow_tf32 = False  # the same fp32 as ours
    result = evaluator.eval_kernel_against_ref(
        problem,
        solution,
        num_correct_trials=TRIALS,
        num_perf_trials=TIMED_RUNS,
        measure_performance=True,
        build_dir=folder / "build",
        device=torch.device("cuda:0"),
        backend="triton" if "import triton" in solution else "cuda",
    )
    return bool(result and result.correctness)


def _import_evaluator(checkout: Path) -> Any:
    """Evaluating uses none of these libraries. Not importing them only saves KernelBench time."""
    for name in ("dotenv", "openai", "litellm"):
        sys.modules[name] = mock.Mock()
    if not importlib.util.find_spec("pydantic"):
        sys.modules["pydantic"] = mock.Mock(BaseModel=types.SimpleNamespace)
    sys.path.insert(0, str(checkout / "src"))
    return importlib.import_module("kernelbench.eval")


@torch.no_grad()
def protocol_on_cpu(folder: Path) -> bool:
    torch.set_num_threads(1)
    problem = runpy.run_path(str(folder / "problem.py"))
    models = []
    for model_class in (problem["Model"], runpy.run_path(str(folder / "solution.py"))["ModelNew"]):
        torch.manual_seed(42)
        models.append(model_class(*problem["get_init_inputs"]()))
    passed = []
    for _ in range(TRIALS):
        inputs = problem["get_inputs"]()
        passed.append(torch.allclose(*(model(*inputs) for model in models), rtol=1e-4, atol=1e-4))
    for model in models if all(passed) else models[:1]:
        print(_mean_seconds(model, problem["get_inputs"]()))
    return all(passed)


def _mean_seconds(model: Any, inputs: list[Any]) -> float:
    filler, seconds = torch.zeros(16 << 20), []  # the same 64 MiB flush as ours
    for _ in range(WARM_UPS + TIMED_RUNS):
        filler.fill_(1)
        start = time.perf_counter()
        model(*inputs)
        seconds.append(time.perf_counter() - start)
    return sum(seconds[WARM_UPS:]) / TIMED_RUNS


if __name__ == "__main__":
    action, *paths = sys.argv[1:]
    folder, *checkout = map(Path, paths)
    sys.exit(not (kernelbench(action, folder, *checkout) if checkout else protocol_on_cpu(folder)))
