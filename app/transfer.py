"""No skill, a run's seed and its best version on test, under other models and harnesses."""

from collections import defaultdict
from collections.abc import Mapping

from pydantic import BaseModel

from app.comparing import paired
from app.run_report import EVERYTHING
from skillratchet.archive import Scope, history, results
from skillratchet.archive.history import RunFilter
from skillratchet.archive.tables import Run
from skillratchet.gates.intervals import Comparison, Score, holm
from skillratchet.groups import transfer_tag
from skillratchet.records import Status
from skillratchet.settings.run import NO_SKILL


class TransferCell(BaseModel):
    run: str  # the evaluation behind it
    status: Status
    score: Score | None = None  # on the test tasks that all finished cells of its row share
    gain: Comparison | None = None  # over the version before it
    corrected_p: float | None = None  # for the number of gains in the table


class TransferRow(BaseModel):
    target: str
    harness: str
    cells: dict[str, TransferCell]  # by the names in `versions`


class TransferTable(BaseModel):
    versions: dict[str, str]  # by name: no skill, seed and best, in that order
    rows: list[TransferRow]


def transfer_table(scope: Scope, run: Run) -> TransferTable:
    named = {"no skill": NO_SKILL, "seed": run.seed_version, "best": run.best_version}
    if run.settings["harness"]["frozen_skill"]:
        del named["no skill"]
    if run.best_version == run.seed_version:
        del named["best"]
    rows = [
        TransferRow(target=target, harness=harness, cells=_cells(scope, named, found))
        for (target, harness), found in sorted(_evaluations(scope, run).items())
    ]
    gains = [(cell, cell.gain.p_value) for row in rows for cell in row.cells.values() if cell.gain]
    for (cell, _), corrected in zip(gains, holm([p for _, p in gains]), strict=True):
        cell.corrected_p = corrected
    return TransferTable(versions=named, rows=rows)


def _evaluations(scope: Scope, run: Run) -> dict[tuple[str, str], dict[str, Run]]:
    """The latest of each version, by target and harness. Anyone can set a tag, so check each."""
    tagged = RunFilter(tag=transfer_tag(run), dataset=run.dataset_id)
    found: dict[tuple[str, str], dict[str, Run]] = defaultdict(dict)
    for each in reversed(history.search(scope, tagged, EVERYTHING).items):
        settings = each.settings
        alike = all(settings[name] == run.settings[name] for name in ("grader", "metric"))
        if alike and each.kind == "evaluate" and settings["split"] == "test":
            versions = filter(None, (each.seed_version, settings["against"]))
            found[each.target, settings["harness"]["name"]] |= dict.fromkeys(versions, each)
    return found


def _cells(
    scope: Scope, named: Mapping[str, str], evaluations: Mapping[str, Run]
) -> dict[str, TransferCell]:
    runs = {name: evaluations[version] for name, version in named.items() if version in evaluations}
    cells = {name: TransferCell(run=run.id, status=run.status) for name, run in runs.items()}
    means = {
        name: results.scores_on_test(scope, run, named[name])
        for name, run in runs.items()
        if run.status == "finished"
    }
    shared = sorted(set.intersection(*map(set, means.values()))) if means else []
    before: dict[str, float] = {}
    for name in named:
        scores = {task: means[name][task] for task in shared} if name in means else {}
        if scores:
            cells[name].score = paired(runs[name], scores, scores).summarize()
            cells[name].gain = paired(runs[name], before, scores).compare() if before else None
        before = scores
    return cells
