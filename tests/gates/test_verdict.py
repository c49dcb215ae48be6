import pytest

from skillratchet.gates.intervals import compare
from skillratchet.gates.verdict import non_inferiority_verdict, tasks_to_settle, verdict_of


def comparison_of(fixed, broken, n):
    before = [index < broken for index in range(n)]
    return compare(before, [broken <= index < broken + fixed for index in range(n)])


@pytest.mark.parametrize(
    ("fixed", "broken", "n", "verdict"),
    [
        (20, 2, 70, "improved"),
        (2, 20, 70, "worse"),
        (9, 5, 70, "inconclusive"),
        (0, 0, 70, "inconclusive"),
        (1, 0, 1, "inconclusive"),
    ],
)
def test_a_higher_mean_alone_is_no_improvement(fixed, broken, n, verdict):
    assert verdict_of(comparison_of(fixed, broken, n)) == verdict


@pytest.mark.parametrize(
    ("broken", "n", "verdict"), [(0, 300, "improved"), (0, 12, "inconclusive"), (30, 300, "worse")]
)
def test_too_few_tasks_cannot_show_that_a_score_held(broken, n, verdict):
    assert non_inferiority_verdict(comparison_of(0, broken, n), margin=0.03) == verdict


def test_the_suggested_tasks_settle_it_and_far_fewer_would_not():
    more = tasks_to_settle(comparison_of(9, 5, 70))
    times = (70 + more) // 70
    assert verdict_of(comparison_of(9 * times, 5 * times, 70 * times)) == "improved"
    times //= 3
    assert verdict_of(comparison_of(9 * times, 5 * times, 70 * times)) == "inconclusive"
    assert tasks_to_settle(comparison_of(5, 9, 70)) == more


@pytest.mark.parametrize(("fixed", "broken"), [(20, 2), (2, 20), (4, 4)])
def test_no_tasks_are_asked_for_when_settled_or_level(fixed, broken):
    assert tasks_to_settle(comparison_of(fixed, broken, 70)) is None
