"""Several runs side by side. Among many, one may look good by luck, so Holm corrects for that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel

from app.run_view import RunView
from skillratchet.archive import Scope, history, results
from skillratchet.archive.runs import settings_of
from skillratchet.archive.tables import Run
from skillratchet.gates.intervals import Comparison, holm
from skillratchet.gates.pairs import Pairs
from skillratchet.settings.kernel import KernelPolicy


class Compared(BaseModel):
    usd: float | None = None  # with cached rollouts counted as spent
    corrected_p: float | None = None  # of its best version against its own seed
    against_first: Comparison | None = None  # its best version and the first one's, on test
    corrected_p_against_first: float | None = None


class ComparedRun(Compared):
    run: RunView


class ComparedMethod(Compared):
    """Means over a method's finished runs. A task's scores are averaged over them first."""

    method: str
    runs: int
    finished: int
    gain: Comparison
    gain_range: tuple[float, float]  # of single runs, which the interval does not cover
    rollouts: float
    optimizer_calls: float


def compare_runs(scope: Scope, runs: Sequence[Run]) -> list[ComparedRun]:
    rows = [ComparedRun(run=RunView.of(r), usd=history.usd_with_cached(scope, r)) for r in runs]
    first, baseline = runs[0], _test_scores(scope, runs[:1])
    for row, run in zip(rows[1:], runs[1:], strict=True):
        if _yardstick(run) == _yardstick(first):
            pairs = paired(first, baseline, _test_scores(scope, [run]))
            row.against_first = pairs.compare() if pairs else None
    _correct(rows, [row.run.test.p_value if row.run.test else None for row in rows])
    return rows


def compare_methods(scope: Scope, runs: Sequence[Run]) -> list[ComparedMethod]:
    """Only runs that start from the first one's seed version, model, harness and data count."""
    by_method: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        if run.method and _start(run) == _start(runs[0]):
            by_method[run.method].append(run)
    rows: list[ComparedMethod] = []
    baseline: dict[str, float] = {}
    for method, own in by_method.items():
        finished = [run for run in own if run.verdict]
        best = _test_scores(scope, finished)
        if not (gains := paired(runs[0], _test_scores(scope, finished, seed=True), best)):
            continue
        rows.append(_means(scope, method, len(own), finished, gains.compare()))
        if pairs := paired(runs[0], baseline, best):
            rows[-1].against_first = pairs.compare()
        baseline = baseline or best
    _correct(rows, [row.gain.p_value for row in rows])
    return rows


def paired(run: Run, before: Mapping[str, float], after: Mapping[str, float]) -> Pairs:
    settings = settings_of(run)
    return Pairs.of(before, after, settings.bounded, settings.timed)


def _means(
    scope: Scope, method: str, started: int, finished: Sequence[Run], gain: Comparison
) -> ComparedMethod:
    views = [RunView.of(run) for run in finished]
    gains = [view.test.difference for view in views if view.test]
    costs = [usd for run in finished if (usd := history.usd_with_cached(scope, run)) is not None]
    return ComparedMethod(
        method=method,
        runs=started,
        finished=len(finished),
        gain=gain,
        gain_range=(min(gains), max(gains)),
        rollouts=fmean(view.usage.rollouts for view in views),
        optimizer_calls=fmean(view.usage.optimizer_calls for view in views),
        usd=fmean(costs) if len(costs) == len(finished) else None,
    )


def _correct(rows: Sequence[Compared], against_seed: Sequence[float | None]) -> None:
    own = [(row, p) for row, p in zip(rows, against_seed, strict=True) if p is not None]
    for (row, _), corrected in zip(own, holm([p for _, p in own]), strict=True):
        row.corrected_p = corrected
    others = [(row, row.against_first.p_value) for row in rows if row.against_first]
    for (row, _), corrected in zip(others, holm([p for _, p in others]), strict=True):
        row.corrected_p_against_first = corrected


def _yardstick(run: Run) -> tuple[object, ...]:
    """Speedups on other devices or baselines do not compare, nor do runs fitted to their tasks."""
    timed = [run.settings["harness"]["kernel"][name] for name in KernelPolicy.model_fields]
    fitted = run.id if run.settings["these_tasks_only"] else None
    return run.dataset_id, run.settings["grader"], run.settings["metric"], timed, fitted


def _start(run: Run) -> tuple[object, ...]:
    return *_yardstick(run), run.seed_version, run.target, run.settings["harness"]


def _test_scores(scope: Scope, runs: Sequence[Run], seed: bool = False) -> dict[str, float]:
    """Of their best versions or their seeds, on the tasks that all of the runs finished."""
    each = [
        results.scores_on_test(scope, run, run.seed_version if seed else run.best_version)
        for run in runs
    ]
    shared = set.intersection(*map(set, each)) if each else set()
    return {task: fmean(scores[task] for scores in each) for task in sorted(shared)}
