"""What the long benchmarks share: results that outlive the process, and Markdown tables."""

import json
from collections.abc import Callable, Iterable, Sequence
from math import sqrt
from pathlib import Path
from statistics import fmean, stdev
from typing import Any


def remembered(folder: Path, name: str, work: Callable[[], Any]) -> Any:
    """The JSON that `work` gave last time, so that a benchmark goes on where it was stopped."""
    path = folder / f"{name}.json"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_suffix(".part")
        unfinished.write_text(json.dumps(work()))
        unfinished.rename(path)
    return json.loads(path.read_text())


def mean_and_error(values: Sequence[float], digits: int = 3) -> str:
    error = stdev(values) / sqrt(len(values)) if len(values) > 1 else 0
    return f"{fmean(values):,.{digits}f} ± {error:,.{digits}f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
