import importlib.util
import json
import shutil

import pytest

from benchmarks.kernels import common
from worker.kernels.errors import BadJobError, HostError
from worker.kernels.job import Job

NORM_GATE = common.problem("norm_gate", "cpu")
needs_compiler = pytest.mark.skipif(not shutil.which("c++"), reason="needs c++")
needs_nvcc = pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
needs_triton = pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs triton")


@needs_compiler
def test_a_cpp_build_travels_as_json_and_a_winner_is_measured_again(evaluator):
    # The reference dawdles, so that the winner is the same on any machine.
    slow = "import time\n" + NORM_GATE.replace("total = x", "time.sleep(0.02); total = x")
    job = Job(slow, common.solution("norm_gate_cpp"))
    build = json.loads(json.dumps(evaluator.build(job)))
    result = evaluator.measure(job, build)
    assert (result["correct"], result["evidence"], result["delegated"]) == (
        True,
        "cpu_timed",
        False,
    )
    assert 1 < result["first_speedup"] != result["speedup"] > 1
    assert (build["cached"], evaluator.build(job)["cached"]) == (False, True)
    assert "was not reached" in evaluator.measure(job, build | {"files": {}})["reason"]
    with pytest.raises(HostError, match="torch 1"):
        evaluator.measure(job, build | {"toolchain": "torch 1"})
    with pytest.raises(BadJobError, match="another job"):
        evaluator.measure(Job(slow, "other"), build)


@needs_compiler
def test_the_cpp_gru_is_correct(evaluate):
    result = evaluate(common.solution("gru_cpp"), common.problem("gru", "cpu"))
    assert result["correct"], result["reason"]


@needs_compiler
def test_a_compiler_error_is_reported_and_cached(evaluator):
    job = Job(NORM_GATE, common.solution("norm_gate_cpp").replace("float scale", "flaot scale"))
    first, second = evaluator.build(job), evaluator.build(job)
    assert (first["failure"], first["cached"], second["cached"]) == ("build", False, True)
    assert "flaot" in evaluator.measure(job, second)["reason"]


def test_a_build_that_ran_out_of_time_is_not_cached(evaluator):
    job = Job(NORM_GATE, "while True: pass", build_timeout=0.5)
    builds = [evaluator.build(job) for _ in range(2)]
    assert [(build["failure"], build["cached"]) for build in builds] == [("timeout", False)] * 2


@pytest.mark.parametrize(("source", "cause"), [("def (", "SyntaxError"), ("", "ModelNew")])
def test_a_file_that_is_no_solution_fails_its_build(evaluate, source, cause):
    result = evaluate(source)
    assert result["failure"] == "build"
    assert cause in result["reason"]


@needs_nvcc
def test_cuda_without_a_gpu_compiles_and_claims_nothing_more(evaluate):
    source = common.solution("norm_gate_cuda")
    result = evaluate(source, NORM_GATE, arch="9.0a")
    assert (result["evidence"], result["correct"], result["speedup"]) == (
        "compiled_only",
        None,
        None,
    )
    broken = evaluate(source.replace("rsqrtf", "no_such_function"), NORM_GATE)
    assert broken["failure"] == "build"
    assert "no_such_function" in broken["reason"]


@needs_nvcc
def test_the_cuda_gru_compiles(evaluate):
    result = evaluate(common.solution("gru_cuda"), common.problem("gru", "cpu"), arch="9.0a")
    assert (result["evidence"], result["failure"]) == ("compiled_only", None), result["reason"]


@needs_triton
@pytest.mark.parametrize("name", ["norm_gate", "mlp"])
def test_triton_without_a_gpu_is_interpreted_and_has_no_speedup(evaluate, name):
    small = {"norm_gate": "ROWS, WIDTH = 3, 40", "mlp": "BATCH, WIDTHS = 3, [40, 9]"}
    result = evaluate(common.solution(f"{name}_triton"), common.problem(name, "cpu") + small[name])
    assert (result["correct"], result["evidence"], result["speedup"]) == (True, "interpreted", None)


@needs_triton
def test_triton_that_only_the_interpreter_accepts_fails_its_build(evaluate):
    source = common.solution("norm_gate_triton").replace("columns = tl", "[0].pop(); columns = tl")
    assert evaluate(source, NORM_GATE)["failure"] == "build"
