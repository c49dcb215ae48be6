import random
from statistics import fmean

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.datasets import Task
from skillratchet.gates.memorising import TrainingText
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.race import race
from skillratchet.gates.reproduction import Evidence, odds_of_a_fix

seeded = settings(derandomize=True, max_examples=80, deadline=None)
outcomes = st.lists(
    st.tuples(st.sampled_from([0.0, 1.0]), st.sampled_from([0.0, 1.0])), max_size=60
)
gains = st.floats(0, 1)


def pairs(scores):
    return Pairs(dict(enumerate(scores)))


@seeded
@given(outcomes, gains)
def test_the_last_look_always_decides_and_never_accepts_a_large_loss(scores, gain):
    decision = race(pairs(scores), gain, last_look=True)
    assert not decision.accepted or decision.comparison.difference >= -0.1


@seeded
@given(outcomes, gains, st.booleans())
def test_more_evidence_for_a_candidate_never_turns_it_down(scores, gain, last_look):
    decision = race(pairs(scores), gain, last_look)
    if decision and decision.accepted:
        assert race(pairs([*scores, (0.0, 1.0)]), gain, last_look).accepted
        assert race(pairs(scores), 1, last_look).accepted


@seeded
@given(outcomes)
def test_without_fixes_on_train_only_a_clear_win_on_val_counts(scores):
    decision = race(pairs(scores), 0, last_look=True)
    assert decision.accepted == bool(scores and decision.comparison.interval[0] > 0)


results = st.lists(st.booleans(), max_size=8)
evidence = st.lists(st.builds(Evidence, results, with_edit=results), min_size=1, max_size=6)


@seeded
@given(evidence, st.floats(0.3, 0.9))
def test_a_loss_with_the_edit_or_a_win_without_it_never_helps_a_clean_record(tasks, pass_rate):
    def odds(without, with_edit):
        return odds_of_a_fix([Evidence(without, with_edit=with_edit), *tasks], pass_rate, 0)

    clean = odds([False], [True])
    assert odds([False], [True, False]) < clean < odds([False], [True, True])
    assert odds([False, True], [True]) < clean < odds([False, False], [True])


@seeded
@given(results, results, st.floats(0.3, 0.9))
def test_one_task_alone_never_shows_that_an_edit_is_general(without, with_edit, pass_rate):
    assert odds_of_a_fix([Evidence(without, with_edit=with_edit)], pass_rate, narrow=0.25) < 3


@pytest.mark.parametrize("pass_rate", [0.4, 0.85])
def test_a_useless_edit_seldom_reaches_long_odds_on_tasks_picked_for_failing(pass_rate):
    draw = random.Random(1)

    def failed_task():
        while draw.random() < (chance := draw.betavariate(pass_rate, 1 - pass_rate)):
            pass
        return Evidence([False], with_edit=[draw.random() < chance for _ in range(2)])

    odds = [odds_of_a_fix([failed_task() for _ in range(3)], pass_rate, 0) for _ in range(1000)]
    assert fmean(each >= 10 for each in odds) < 0.05


PREAMBLE = "Read the following message and say which team should get it:"
TASKS = [
    Task(
        id="T-1041",
        input=f"{PREAMBLE} my blue kettle leaks all over the floor each morning",
        expected="repairs",
    ),
    Task(id="T-1042", input=f"{PREAMBLE} the lid is cracked", expected="repairs"),
    Task(id="3", input=f"{PREAMBLE} who founded you?", expected="Ada Byron"),
    Task(id="4", input="我的订单什么时候能送到家里", expected="42"),
]


@pytest.mark.parametrize(
    ("added", "copies"),
    [
        ("For t-1041 say repairs.", True),
        ("The founder is ADA BYRON.", True),
        ("If 'my blue kettle leaks all over the floor', say repairs.", True),
        ("遇到“我的订单什么时候能送到家里”就查物流", True),
        ("Leaks and cracks go to repairs.", False),
        (f"{PREAMBLE} then decide.", False),
        ("Use at most 3 or 42 words.", False),
    ],
)
def test_only_what_is_particular_to_one_task_counts_as_memorised(added, copies):
    training = TrainingText(TASKS)
    assert bool(training.copied(added, "", TASKS)) == copies
    assert training.copied(added, before=added, shown=TASKS) is None
