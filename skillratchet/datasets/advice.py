"""Warnings about a dataset that can be read, but may mislead."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skillratchet.datasets.dataset import Dataset
from skillratchet.datasets.drafts import Draft
from skillratchet.datasets.task import fold

_FEW_TEST_TASKS = 10
_HIGH_BASELINE = 0.7


def duplicate_warnings(drafts: Sequence[Draft]) -> Iterator[str]:
    first: dict[str, Draft] = {}
    copies = [(first[d.key], d) for d in drafts if first.setdefault(d.key, d) is not d]
    if copies:
        yield f"Duplicates, which share a split: {len(copies):,}, such as {_pair(*copies[0])}."
    at_odds = [(a, b) for a, b in copies if {*map(fold, a.answers)} != {*map(fold, b.answers)}]
    if at_odds:
        yield f"Duplicates with different answers: {len(at_odds):,}, such as {_pair(*at_odds[0])}."


def dataset_warnings(dataset: Dataset) -> Iterator[str]:
    sizes = Counter(task.split for task in dataset.tasks)
    if empty := [split for split in ("train", "val", "test") if split not in sizes]:
        yield f"No task is in {' or '.join(empty)}. Optimizing needs train, val and test."
    elif sizes["test"] < _FEW_TEST_TASKS:
        yield f"With only {sizes['test']} in test, a verdict can show only a very large gain."
    baseline = dataset.constant_baseline
    if baseline and baseline.score >= _HIGH_BASELINE:
        yield f"Always answering {baseline.answer[:60]!r} scores {baseline.score:.0%}."
    spellings: dict[str, str] = {}
    for label in dataset.labels or ():
        if (other := spellings.setdefault(fold(label), label)) != label:
            yield f"The labels {other!r} and {label!r} differ only in case or spacing."


def _pair(first: Draft, second: Draft) -> str:
    return f"({first.where}) and ({second.where})"
