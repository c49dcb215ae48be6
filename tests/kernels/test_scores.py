import pytest

from worker.kernels import scores
from worker.kernels.job import Job, untimed_result


def result(evidence, correct, speedup=None):
    outcome = {"evidence": evidence, "correct": correct, "speedup": speedup}
    return untimed_result(Job("", "")) | outcome


def test_a_failure_counts_as_zero_except_in_the_geometric_mean():
    results = [result("gpu_timed", True, s) for s in (1.0, 4.0)] + [result("gpu_timed", False)] * 2
    summary = scores.summarize(results)["gpu_timed"]
    assert (summary["n"], summary["correct"], summary["weighted_speedup"]) == (4, 2, 1.25)
    assert summary["geometric_mean"] == pytest.approx(2)
    assert summary["fast_p"] == {
        "0": 0.5,
        "0.5": 0.5,
        "0.8": 0.5,
        "1": 0.25,
        "1.5": 0.25,
        "2": 0.25,
    }


def test_evidence_levels_are_never_averaged_together():
    results = [
        result("gpu_timed", True, 2),
        result("cpu_timed", True, 9),
        result("interpreted", True),
    ]
    means = {level: s["weighted_speedup"] for level, s in scores.summarize(results).items()}
    assert means == {"gpu_timed": 2, "cpu_timed": 9, "interpreted": None}


def test_an_untimed_pass_has_no_score_and_an_untimed_failure_has_zero():
    outcomes = [("interpreted", True), ("compiled_only", None), ("compiled_only", False)]
    assert [scores.weighted_speedup(result(*outcome)) for outcome in outcomes] == [None, None, 0]
