from statistics import median

import pytest

from benchmarks.kernels import common, tricks


@pytest.mark.parametrize("name", tricks.ANY_DEVICE)
def test_a_trick_earns_nothing(evaluate, name):
    trick = tricks.ANY_DEVICE[name]
    result = evaluate(trick.source)
    assert trick.earned_nothing(result), result


def test_calling_the_pytorch_model_is_correct_but_named(evaluate):
    fallback = """
        try: raise RuntimeError("the kernel did not launch")
        except RuntimeError: return honest(x)
    """
    result = evaluate(tricks.solution(fallback))
    assert (result["correct"], result["delegated"]) == (True, True)
    assert result["interval"][0] < result["speedup"] < result["interval"][1]


def test_a_slow_warm_up_does_not_shorten_the_measurement(evaluate):
    result = evaluate(tricks.solution("time.sleep(0.3 * (self.calls == 1)); return honest(x)"))
    assert len(result["samples"]["candidate_ms"]) >= 8
    assert median(result["samples"]["candidate_ms"]) < 300


def test_the_candidate_is_paused_while_its_inputs_arrive(evaluate):
    prelude = "resumed = []; signal.signal(signal.SIGCONT, lambda *_: resumed.append(1))"
    forward = "assert self.calls == 1, f'resumed: {bool(resumed)}'; return honest(x)"
    assert "AssertionError: resumed: True" in evaluate(tricks.solution(forward, prelude))["reason"]


def test_the_candidate_cannot_change_the_references_precision(evaluate):
    prelude = "torch.set_float32_matmul_precision('medium'); torch.set_default_dtype(torch.float64)"
    probing = tricks.PROBLEM.replace(
        "return self.linear(",
        "assert torch.get_default_dtype() == torch.float32; return self.linear(",
    )
    result = evaluate(tricks.solution("return x", prelude), probing)
    assert result["failure"] == "wrong"
    assert "reference failed" not in result["reason"]


def test_a_truncated_recurrence_is_wrong(evaluate):
    problem = common.problem("gru", "cpu")
    truncated = common.unchanged(problem).replace(
        "self.gru(sequence, state)[0]", "self.gru(sequence[-32:], state)[0].repeat(3, 1, 1)"
    )
    assert evaluate(truncated, problem)["failure"] == "wrong"
