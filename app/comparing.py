"""Several runs side by side. Among many, one may look good by luck, so Holm corrects for that."""

from collections.abc import Sequence

from pydantic import BaseModel

from app.run_view import RunView
from skillratchet.archive import Scope, results
from skillratchet.archive.tables import Run
from skillratchet.gates.intervals import Comparison, holm
from skillratchet.gates.pairs import Pairs
from skillratchet.settings.kernel import KernelPolicy


class ComparedRun(BaseModel):
    run: RunView
    corrected_p: float | None = None  # of its best version against its own seed
    against_first: Comparison | None = None  # its best version and the first run's, on test
    corrected_p_against_first: float | None = None


def compare_runs(scope: Scope, runs: Sequence[Run]) -> list[ComparedRun]:
    rows = [ComparedRun(run=RunView.of(run)) for run in runs]
    first, baseline = runs[0], results.scores_on_test(scope, runs[0], runs[0].best_version)
    for row, run in zip(rows[1:], runs[1:], strict=True):
        fitted = row.run.settings.these_tasks_only or rows[0].run.settings.these_tasks_only
        if _yardstick(run) == _yardstick(first) and not fitted:
            scores, settings = (
                results.scores_on_test(scope, run, run.best_version),
                row.run.settings,
            )
            pairs = Pairs.of(baseline, scores, settings.bounded, settings.timed)
            row.against_first = pairs.compare() if pairs else None
    own = [(row, row.run.test.p_value) for row in rows if row.run.test]
    for (row, _), corrected in zip(own, holm([p for _, p in own]), strict=True):
        row.corrected_p = corrected
    paired = [(row, row.against_first.p_value) for row in rows if row.against_first]
    for (row, _), corrected in zip(paired, holm([p for _, p in paired]), strict=True):
        row.corrected_p_against_first = corrected
    return rows


def _yardstick(run: Run) -> tuple[object, ...]:
    """Speedups on different devices, or over different baselines, do not compare."""
    timed = [run.settings["harness"]["kernel"][name] for name in KernelPolicy.model_fields]
    return run.dataset_id, run.settings["grader"], run.settings["metric"], timed
