import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.gates.intervals import compare, holm, smallest_detectable_gain, summarize


def outcomes(fixed, broken, n):
    same = [1.0] * (n - fixed - broken)
    return [0.0] * fixed + [1.0] * broken + same, [1.0] * fixed + [0.0] * broken + same


@pytest.mark.parametrize(
    ("fixed", "broken", "n", "interval", "tolerance"),
    [
        (1, 7, 21, (-0.517, -0.026), 5e-4),  # Fagerland, Lydersen and Laake (2014)
        (132, 107, 1144, (-0.00466, 0.04849), 1e-5),  # a textbook table, by R's PropCIs
    ],
)
def test_tango_matches_published_values(fixed, broken, n, interval, tolerance):
    comparison = compare(*outcomes(fixed, broken, n))
    assert (comparison.test, comparison.fixed, comparison.broken) == ("tango", fixed, broken)
    assert comparison.interval == pytest.approx(interval, abs=tolerance)


def test_the_p_value_for_pass_or_fail_is_mcnemars():
    assert compare(*outcomes(9, 0, 40)).p_value == pytest.approx(math.erfc(3 / math.sqrt(2)))


@pytest.mark.parametrize(
    ("passed", "n", "interval"), [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611))]
)
def test_wilson_matches_known_values(passed, n, interval):
    score = summarize([1] * passed + [0] * (n - passed))
    assert score.interval == pytest.approx(interval, abs=1e-4)


def test_well_spread_scores_get_the_plain_t_interval():
    half = 1.984217 * 0.4 / math.sqrt(99)
    assert summarize([0.1, 0.9] * 50).interval == pytest.approx((0.5 - half, 0.5 + half))


@pytest.mark.parametrize("bounded", [True, False])
def test_identical_differences_on_few_tasks_prove_nothing(bounded):
    low, high = compare([0.5] * 5, [0.6] * 5, bounded=bounded).interval
    assert low < 0 < 0.2 < high


def test_a_long_tail_widens_its_own_side_only():
    comparison = compare([1.0] * 50, [1.0] * 45 + [9.0] * 5, bounded=False)
    low, high = comparison.interval
    assert high - comparison.difference > 1.3 * (comparison.difference - low)


def test_the_unit_of_unbounded_scores_does_not_matter():
    before, after = [0.2, 0.0, 0.5, 0.3], [0.4, 0.1, 0.5, 0.9]
    small = compare(before, after, bounded=False)
    large = compare([1000 * x for x in before], [1000 * x for x in after], bounded=False)
    assert large.interval == pytest.approx([1000 * limit for limit in small.interval])


def test_a_score_above_one_is_not_clipped():
    assert summarize([2.0, 3.0, 4.0]) == summarize([2.0, 3.0, 4.0], bounded=False)


def test_rounding_noise_fixes_and_breaks_nothing():
    comparison = compare([0.1 + 0.2, 0.3], [0.3, 0.1 + 0.2])
    assert (comparison.fixed, comparison.broken) == (0, 0)


@pytest.mark.parametrize(("before", "after"), [([], []), ([1], [1, 0]), ([0.5], [math.nan])])
def test_missing_or_unpaired_scores_get_no_interval(before, after):
    with pytest.raises(ValueError):
        compare(before, after)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(data=st.data(), top=st.sampled_from([1, 7, 900]), bounded=st.booleans())
def test_intervals_are_finite_mirrored_and_agree_with_the_p_value(data, top, bounded):
    score = st.integers(0, top).map(lambda points: points / min(top, 7))
    pairs = data.draw(st.lists(st.tuples(score, score), min_size=1, max_size=25))
    before, after = zip(*pairs, strict=True)
    comparison = compare(before, after, bounded=bounded)
    low, high = comparison.interval
    assert -math.inf < low <= comparison.difference <= high < math.inf
    assert low < high
    assert (comparison.p_value < 0.05) == (low > 0 or high < 0)
    assert compare(after, before, bounded=bounded).interval == pytest.approx((-high, -low))


def test_holm_keeps_order_and_never_ranks_a_larger_p_value_lower():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.8]) == [1, 1]
    assert holm([]) == []


def test_the_smallest_detectable_gain_is_found_about_four_times_in_five():
    gain, draw = smallest_detectable_gain(50), random.Random(0)
    found = 0
    for _ in range(400):
        changes = draw.choices([1, -1, 0], [gain + 0.05, 0.05, 0.9 - gain], k=50)
        found += compare(*outcomes(changes.count(1), changes.count(-1), 50)).interval[0] > 0
    assert 0.74 < found / 400 < 0.9
    assert smallest_detectable_gain(0) == smallest_detectable_gain(3) == 1
