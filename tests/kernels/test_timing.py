import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.kernels import timing
from worker.kernels.timing import Clocks

OVERHEAD = 1e-4


def honest(seconds):
    return Clocks(seconds, seconds + OVERHEAD)


def noisy_pairs(rng, spread):
    return lambda: tuple(honest(1e-3 * rng.lognormvariate(0, spread)) for _ in range(2))


def test_stopping_early_keeps_the_intervals_promise():
    pairs = noisy_pairs(random.Random(1), 0.08)
    tries = [timing.sample(pairs, "cpu") for _ in range(300)]
    assert sum(measured.low <= 1 <= measured.high for measured in tries) >= 0.95 * len(tries)


def test_noise_buys_more_pairs_up_to_a_cap():
    quiet, loud = (timing.sample(noisy_pairs(random.Random(2), s), "cuda") for s in (0.001, 0.5))
    assert len(quiet.samples["candidate_ms"]) == timing.USUAL_PAIRS
    assert timing.USUAL_PAIRS < len(loud.samples["candidate_ms"]) <= timing.MAX_PAIRS


def test_outliers_are_not_a_speedup():
    pairs = [(honest(1e-3), honest(1e-3))] * 14 + [(honest(1.0), honest(1e-3))] * 2
    assert timing.estimate(pairs, "cuda").speedup == pytest.approx(1)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(1e-4, 1), st.floats(-1, 1))
def test_no_claimed_time_beats_the_true_one(seconds, claim):
    pairs = [(honest(1e-3), Clocks(claim, seconds + OVERHEAD))] * 8
    assert timing.estimate(pairs, "cuda").speedup <= 1e-3 / seconds * 1.000001


def test_a_call_that_seems_to_take_no_time_has_a_bounded_speedup():
    pairs = [(honest(1e-3), Clocks(0, OVERHEAD / 2))] * 8
    assert timing.estimate(pairs, "cuda").speedup == pytest.approx(100)
