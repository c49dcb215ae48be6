"""Kernels that are really compiled, sandboxed and timed, through the queues."""

import importlib.util
import json
import shutil

import pytest

from tests.support import kernels
from worker.engine import kernel_trials
from worker.engine.turns import Turn
from worker.kernels.evaluator import Evaluator

pytestmark = [
    pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch"),
    pytest.mark.skipif(not shutil.which("c++"), reason="needs c++"),
]


@pytest.fixture(scope="module", autouse=True)
def _one_fork_server(tmp_path_factory):
    with Evaluator(tmp_path_factory.mktemp("k")) as shared, pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel_trials, "evaluator_in", lambda _: shared)
        yield


def test_an_optimization_goes_end_to_end_through_the_queues(lab, models):
    def respond(call):
        if call.model == "optimizer":
            return json.dumps({"edits": [{"op": "append", "content": kernels.TIP}]})
        factor = kernels.factor_in(call.last)
        unaided = kernels.copied(factor if factor == 5 else 0)  # right only on test
        return kernels.fenced(kernels.fused(factor) if kernels.TIP in call.system else unaided)

    models.respond, queues = respond, set()
    run = kernels.start(lab, {"train": 2, "val": 1, "test": 1})
    while lease := lab.claim():
        queues.add(lease.queue)
        Turn(lab.archive, lease, lab.draining).take()

    run = lab.run(run)
    assert (run["status"], run["usage"]["errors"]) == ("finished", 0), run["stop_reason"]
    assert queues == {"runs", "trials", "gpu"}
    assert lab.edits(run)[0]["fate"] == "kept"
    assert 0 < run["test"]["seed"] < run["test"]["best"]
    assert [(row["evidence"], row["correct"]) for row in run["kernels"]] == [("cpu_timed", 1)] * 2
    assert len(models.calls_to("target")) == run["usage"]["rollouts"]


def test_a_hang_or_a_crash_costs_only_its_own_solution(lab):
    forward = "time.sleep(0.025)"
    bad = [
        kernels.copied().replace(forward, s) for s in ("time.sleep(99)", "import os; os.abort()")
    ]
    bench = kernels.submit(lab, *bad, "def (", timeout=1)
    lab.work()
    solutions = lab.get(f"/kernels/{bench['id']}")["solutions"]
    assert [each["result"]["failure"] for each in solutions] == ["timeout", "crash", "build"]
