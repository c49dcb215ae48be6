"""Every method on kernel tasks, whose scores are unbounded, skewed and noisy."""

import re

import pytest

from skillratchet.gates.dead_band import dead_band
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.race import no_loss, race
from skillratchet.gates.strict import strict
from tests.infinity.world import draft, meta_agent
from tests.methods.world import append, idea
from tests.support import kernels
from tests.support.browser import logged_in
from tests.support.kernels import TIP, Pretender, claiming

SIZES = {"train": 3, "val": 2, "test": 6}
SHORT = {
    "skillopt": {"num_epochs": 1},
    "lite": {"rounds": 1},
    "evolver": {"max_iterations": 1},
    "infinity": {"max_candidates": 1, "repeats": 1},
}


@pytest.fixture
def optimize(lab, script, monkeypatch):
    Pretender(monkeypatch)

    def run(before, after, **settings):
        """Problem 6 is fast either way, since some methods check a patch on a passed task."""

        def target(call):
            easy = kernels.factor_in(call.last) == 6
            return claiming(2 if easy else after if TIP in call.system else before)

        edit = append(TIP, evidence=["train/p2", "train/p3"])
        script.target, script.analyst, script.merge = target, {"edits": [edit]}, {"edits": [edit]}
        script.submit = idea("train/p2", edit | {"checked_against": "train/p4"})
        script.meta_agent = lambda call: meta_agent(call, lambda *_: draft(edit))
        run = lab.finish(kernels.start(lab, SIZES, **SHORT, **settings))
        assert run["status"] == "finished", run["stop_reason"]
        return run

    return run


@pytest.mark.parametrize("method", ["ratchet", *SHORT])
def test_a_method_gains_and_no_speedup_is_written_as_a_percentage(lab, optimize, method):
    run = optimize(1, 9, method=method)
    assert run["verdict"] == "improved" and run["test"]["best"] == pytest.approx(9, rel=0.03)
    step = next(step for step in lab.steps(run) if step["decisions"])
    details = [each["detail"] for each in step["decisions"][0]["conditions"]]
    assert method == "infinity" or "×" in "".join(details)  # its choice has no threshold
    visitor, path = logged_in(lab), f"/p/{lab.project_id}/runs/{run['id']}"
    pages = [visitor.read(path + more) for more in ("", f"/steps/{step['number']}")]
    words = re.sub(r"<[^>]*>", " ", " ".join(pages))
    assert "fast_1" in words and not re.search(r"\d{3}\.\d%| points", words)


def test_for_ratchet_a_correct_kernel_that_is_no_faster_fails_and_noise_fixes_nothing(
    lab, optimize
):
    run = optimize(1, 1)
    assert run["verdict"] == "unchanged"
    assert {edit["fate"] for edit in lab.edits(run)} == {"no_fix"}


def speedups(before, after, n=40):
    return Pairs({str(task): (before, after) for task in range(n)}, bounded=False, timed=True)


@pytest.mark.parametrize("size", [1, 50])
def test_thresholds_follow_the_size_of_the_speedups(size):
    noise, gain, loss = (speedups(size, size * change) for change in (1.01, 1.2, 0.8))
    assert [dead_band(p, p, 0.02, 0.05).outcome for p in (noise, gain, loss)] == [
        "flat",
        "accept",
        "reject",
    ]
    assert [strict(p, p, "soft").accepted for p in (noise, gain)] == [False, True]
    assert [race(p, 0.5, False).accepted for p in (noise, loss)] == [True, False]
    assert no_loss(speedups(size, size * 0.99)).accepted and not no_loss(loss).accepted
    assert (noise.compare().fixed, gain.compare().fixed, len(loss.broken)) == (0, 40, 40)
