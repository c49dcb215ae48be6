import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.datasets import Task
from skillratchet.gates.memorising import TrainingText
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.race import race
from skillratchet.gates.reproduction import MOST_TRIES, is_verified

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
    assert not decision.accepted or decision.comparison.difference > -0.1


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


@seeded
@given(st.integers(1, 6), st.data())
def test_verifying_ends_and_one_win_is_never_enough(cited, data):
    wins = [data.draw(st.integers(0, cited))]
    while (verified := is_verified(wins, cited)) is None:
        wins.append(data.draw(st.integers(0, cited)))
    assert len(wins) <= MOST_TRIES
    assert not verified or sum(wins) >= 2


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
