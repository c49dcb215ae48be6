"""The gates of the published methods, and that of shrinking."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.gates.dead_band import dead_band
from skillratchet.gates.five_way import Readings, five_way, holdout
from skillratchet.gates.pairs import Pairs
from skillratchet.gates.shorter import shorter
from skillratchet.gates.strict import strict
from skillratchet.settings.methods import EvolverSettings

LIMITS = EvolverSettings()
GATES = {
    "strict": lambda pairs: strict(pairs, pairs, "hard"),
    "dead band": lambda pairs: dead_band(pairs, pairs, 0.02, 0.05),
    "five-way": lambda pairs: five_way(Readings(pairs), LIMITS, "train"),
    "L3": lambda pairs: holdout(pairs, Pairs(), None, LIMITS),
    "shorter": lambda pairs: shorter(pairs, (2, 1), 0.05, "val"),
}
RANK = {"reject": 0, "flat": 1, "accept": 2, "accept_new_best": 3}

quick = settings(derandomize=True, max_examples=30, deadline=None)
score = st.sampled_from([0, 0.1, 0.2, 0.3, 0.7, 1])
scores = st.lists(st.tuples(score, score), min_size=1, max_size=30)


def paired(rows):
    return Pairs({f"t{n}": row for n, row in enumerate(rows)})


def rates(before, after):
    return paired((float(n < before), float(n < after)) for n in range(100))


@pytest.mark.parametrize("gate", GATES.values(), ids=GATES)
@quick
@given(scores)
def test_order_does_not_matter_and_a_better_score_never_hurts(gate, rows):
    outcome = gate(paired(rows)).outcome
    assert gate(paired(reversed(rows))).outcome == outcome
    assert RANK[gate(paired([(rows[0][0], 1), *rows[1:]])).outcome] >= RANK[outcome]


@pytest.mark.parametrize("name", ["strict", "dead band", "five-way"])
@quick
@given(st.lists(score, min_size=1, max_size=30))
def test_the_same_scores_on_other_tasks_are_no_gain(name, before):
    assert not GATES[name](paired(zip(before, sorted(before), strict=True))).accepted


@pytest.mark.parametrize("gate", GATES.values(), ids=GATES)
def test_nothing_measured_is_never_accepted(gate):
    assert gate(Pairs()).outcome == "reject"


@pytest.mark.parametrize(
    ("after", "outcome"), [(50, "reject"), (60, "accept"), (61, "accept_new_best")]
)
def test_strict_has_three_outcomes(after, outcome):
    assert strict(rates(50, after), rates(60, after), "hard").outcome == outcome


@pytest.mark.parametrize(
    ("after", "soft", "outcome"),
    [
        (58, 56, "accept"),
        (57, 60, "flat"),
        (55, 56, "flat"),
        (55, 61, "accept"),
        (54, 99, "reject"),
    ],
)
def test_the_dead_bands_edges_are_exact(after, soft, outcome):
    assert dead_band(rates(56, after), rates(56, soft), 0.02, 0.05).outcome == outcome


@quick
@given(st.lists(st.booleans(), min_size=5, max_size=5))
def test_five_way_needs_all_five_and_each_holds_at_its_edge(holds):
    quality, trigger, tokens, latency, regression = (int(not held) for held in holds)
    readings = Readings(
        quality=rates(56, 58 - quality),
        trigger_f1=(0.8, 0.76 - trigger / 100),
        tokens=paired([(100, 120 + tokens)]),
        seconds=paired([(10, 12 + latency / 10)]),
        regression=rates(100, 95 - regression),
    )
    decision = five_way(readings, LIMITS, "train")
    assert [condition.passed for condition in decision.conditions] == holds
    assert decision.accepted == all(holds)


def test_jitter_in_a_quick_call_is_no_slowdown():
    readings = Readings(rates(50, 60), seconds=paired([(0.1, 0.2)]))
    assert five_way(readings, LIMITS, "train").accepted


@pytest.mark.parametrize(
    ("tokens", "after", "kept"), [(9, 48, True), (9, 47, False), (10, 99, False)]
)
def test_shorter_needs_fewer_tokens_and_spends_half_the_margin(tokens, after, kept):
    assert shorter(rates(50, after), (10, tokens), 0.04, "val").accepted == kept
