"""The history as a spreadsheet."""

import csv
import io
from collections.abc import Iterable

from app.run_view import RunView
from skillratchet.exports.cells import inert

COLUMNS = (
    *("id", "created_at", "created_by", "skill", "dataset", "kind", "method", "target", "status"),
    *("verdict", "split", "n", "seed", "score", "difference", "interval_low", "interval_high"),
    *("rollouts", "usd", "minutes", "tags", "best_version", "model_labelled"),
)


def runs_csv(runs: Iterable[RunView]) -> bytes:
    file = io.StringIO()
    writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore", quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({name: inert(cell) for name, cell in _row(run).items()} for run in runs)
    return file.getvalue().encode("utf-8-sig")  # Excel needs the mark to read UTF-8


def _row(run: RunView) -> dict[str, object]:
    row = dict(run) | dict(run.usage)
    row |= {"skill": run.skill_name, "dataset": run.dataset_name, "target": run.settings.target}
    row |= {"tags": ", ".join(run.tags), "created_at": run.created_at.isoformat(), "score": None}
    if result := run.test or run.score:
        row |= dict(result) | dict(
            zip(("interval_low", "interval_high"), result.interval, strict=True)
        )
        row["score"] = run.test.best if run.test else row["mean"]
    return row
