from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.datasets import load_dataset
from skillratchet.errors import BadInputError

SHARES = {"train": 0.45, "val": 0.2, "test": 0.35}
QUICK = settings(derandomize=True, max_examples=50, deadline=None)


def load(rows, known=None):
    text = "input,label,split\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    return load_dataset("a.csv", text.encode(), known_splits=known and (lambda keys: known))


def splits(rows, known=None):
    return [task.split for task in load(rows, known).tasks]


def labelled(labels, salt=""):
    return [(f"task {salt} {number}", label) for number, label in enumerate(labels)]


@pytest.mark.parametrize("kinds", [1, 2, 5, 10, 15, 30])
def test_thirty_rows_give_usable_splits_however_rare_the_labels(kinds):
    for salt in range(10):
        sizes = Counter(splits(labelled([number % kinds for number in range(30)], salt)))
        assert all(abs(sizes[split] - 30 * share) <= 2 for split, share in SHARES.items())


@QUICK
@given(st.lists(st.sampled_from("aaaabbcde"), min_size=30, max_size=120))
def test_every_label_is_split_in_proportion(labels):
    sizes = Counter(zip(labels, splits(labelled(labels)), strict=True))
    for label, count in Counter(labels).items():
        assert all(abs(sizes[label, split] - count * share) < 3 for split, share in SHARES.items())


ROWS = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 8)), min_size=1, max_size=40)


@QUICK
@given(ROWS, ROWS)
def test_appending_rows_moves_no_task_and_parts_no_duplicates(rows, added):
    grown = load(rows + added).tasks
    assert [task.split for task in grown[: len(rows)]] == splits(rows)
    assert len({(task.key, task.split) for task in grown}) == len({task.key for task in grown})


def test_a_pattern_in_the_rows_is_no_pattern_in_the_splits():
    dealt = splits(labelled("a" * 1_000))
    for period in (2, 3, 5, 20):
        assert all(len(set(dealt[start::period])) > 1 for start in range(period))


def test_a_big_sorted_file_is_thinned_evenly_and_never_tests_what_it_trained_on():
    rows = labelled("a" * 3_000 + "b" * 900 + "c" * 100)
    tasks = load(rows).tasks
    assert Counter(task.split for task in tasks) == {"train": 2_500, "val": 500, "test": 1_000}
    tested = Counter(task.expected for task in tasks if task.split == "test")
    assert all(abs(tested[label] - n) <= 3 for label, n in {"a": 750, "b": 225, "c": 25}.items())
    grown = splits(rows + labelled("c" * 500, "new"))
    assert {now for task, now in zip(tasks, grown, strict=False) if now != task.split} == {"train"}


def test_remembered_splits_survive_reordering_and_relabelling():
    rows = labelled("ab" * 20)
    known = {task.key: task.split for task in load(rows).tasks}
    changed = labelled("ab" * 5, "new") + [(text.upper(), "c") for text, _ in reversed(rows)]
    assert {task.key: task.split for task in load(changed, known).tasks[10:]} == known


def test_a_split_column_is_honoured_over_memory():
    rows = [(n, "x", name) for n, name in enumerate(["Training", "dev", " TEST", "regression"])]
    known = {task.key: "train" for task in load(rows).tasks}
    assert splits(rows, known) == ["train", "val", "test", "regression"]


def test_a_missing_val_comes_out_of_train_and_stays_put():
    rows = [(n, n % 2, "train" if n < 40 else "test") for n in range(50)]
    dealt = splits(rows)
    assert (Counter(dealt[:40]), set(dealt[40:])) == ({"train": 30, "val": 10}, {"test"})
    assert splits([*rows, ("new", 0, "train"), ("newer", 1, "")])[:50] == dealt


def test_a_duplicate_leaves_test_and_the_warning_says_so():
    dataset = load([("a b", 1, "test"), ("A  B", 2, "val"), ("c", 1, "train"), ("d", 1, "test")])
    assert [task.split for task in dataset.tasks] == ["val", "val", "train", "test"]
    assert "row 2 from test to val" in dataset.warnings[0]
    assert any("different answers" in warning for warning in dataset.warnings)


def test_an_unknown_split_is_refused():
    with pytest.raises(BadInputError, match="row 3: 'tset' is not a split"):
        load([("a", 1, "train"), ("b", 1, "tset")])
