import importlib.util

import pytest

from benchmarks.kernels import tricks
from worker.kernels.evaluator import Evaluator
from worker.kernels.job import Job


@pytest.fixture(scope="session")
def evaluator(tmp_path_factory):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs torch")
    with Evaluator(tmp_path_factory.mktemp("kernels")) as shared:
        yield shared


@pytest.fixture(scope="session")
def evaluate(evaluator):
    def run(solution, problem=tricks.PROBLEM, **settings):
        job = Job(problem, solution, **settings)
        return evaluator.measure(job, evaluator.build(job))

    return run
