"""Datasets: tasks read from the files that people have, each in a split that it keeps."""

from skillratchet.datasets.dataset import Baseline, Dataset, closed_labels, constant_baseline
from skillratchet.datasets.loading import load_dataset, pack_dataset, read_dataset
from skillratchet.datasets.task import SPLITS, Split, Task

__all__ = [
    "SPLITS",
    "Baseline",
    "Dataset",
    "Split",
    "Task",
    "closed_labels",
    "constant_baseline",
    "load_dataset",
    "pack_dataset",
    "read_dataset",
]
