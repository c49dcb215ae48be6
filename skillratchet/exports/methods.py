"""The files that a published method's own users expect, from a run as the API gives it."""

import csv
import io
import json
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from skillratchet.exports.cells import inert
from skillratchet.exports.history import History
from skillratchet.records import Experiment
from skillratchet.skills import Skill

Json = Mapping[str, Any]
Versions = Callable[[str], Skill]

COLUMNS = (
    *("iteration", "commit", "metric", "delta", "trigger_f1"),
    *("tokens", "guard", "status", "layer", "description"),
)


def method_files(run: Json, steps: Sequence[Json], versions: Versions) -> dict[str, bytes]:
    """Contents by path. Empty for a method that has none."""
    if run["method"] == "skillopt":
        return {"best_skill.md": versions(run["best_version"]).text.encode()}
    if not (logged := experiments(steps)):
        return {}
    history, commits = git_history(run, logged, cache(versions))
    rows = [e.model_dump() | {"commit": id} for e, id in zip(logged, commits, strict=True)]
    return {
        "results.tsv": results_tsv(rows).encode(),
        "experiments.jsonl": "".join(f"{json.dumps(row)}\n" for row in rows).encode(),
        **{f"history.git/{path}": content for path, content in history.files().items()},
    }


def experiments(steps: Sequence[Json]) -> list[Experiment]:
    stages = (stage for step in steps for stage in step["stages"])
    return [Experiment.model_validate(s["output"]) for s in stages if s["name"] == Experiment.STAGE]


def git_history(
    run: Json, logged: Sequence[Experiment], versions: Versions
) -> tuple[History, list[str]]:
    """A commit an iteration, whose ids are returned, and another wherever one was undone."""
    history, commits = History(datetime.fromisoformat(run["created_at"])), []
    for each in logged:
        subject = f"Iteration {each.iteration} ({each.status}): {_one_line(each.description)}"
        commits.append(
            history.commit(versions(each.version), f"{subject}\n\n{each.reason}".strip())
        )
        if each.standing != each.version:
            history.commit(versions(each.standing), f"Revert after iteration {each.iteration}")
    if logged[-1].standing != run["best_version"]:
        history.commit(versions(run["best_version"]), "Restore the last version that passed L3")
    return history, commits


def results_tsv(rows: Sequence[Json]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows([COLUMNS, *([_cell(row[column]) for column in COLUMNS] for row in rows)])
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return inert(_one_line(value))
    return round(value, 4) if isinstance(value, float) else value


def _one_line(text: str) -> str:
    return " ".join(text.split())
