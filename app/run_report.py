"""What the run page and the self-contained report are made from."""

from app import charts, lineage
from app.run_view import RunView
from skillratchet.archive import Scope, comments, runs, skills, triggers
from skillratchet.archive.scope import Window
from skillratchet.archive.tables import Run
from skillratchet.records import StepRecord
from skillratchet.skills import FileDiff, diff_skills

EVERYTHING = Window(limit=10_000)


def story(scope: Scope, run: Run, by_cost: bool = False) -> dict[str, object]:
    view, steps = RunView.in_full(scope, run), runs.steps(scope, run, EVERYTHING).items
    by_cost = by_cost and bool(view.usage.usd)
    made = {c.version: (step, c) for step in reversed(steps) for c in step.candidates}
    parents: dict[str, str | None] = {run.seed_version: None}
    for candidate in (candidate for step in steps for candidate in step.candidates):
        parents.setdefault(candidate.version, candidate.parent)
    frozen = run.settings["harness"]["frozen_skill"]
    return {
        "run": view,
        "frozen": frozen and skills.get_version(scope, frozen),
        "scale": view.scale,
        "steps": steps,
        "by_cost": by_cost,
        "chart": charts.score_chart(steps, run.seed_version, by_cost),
        "made": made,
        "lineage": lineage.chains(parents, run.best_version),
        "diff": diff_between(scope, run.seed_version, run.best_version),
        "triggers": []
        if run.settings["harness"]["name"] in ("chat", "kernel")
        else triggers.scores(scope, run),
        "comments": comments.page(scope, run, EVERYTHING).items,
    }


def step_diffs(scope: Scope, step: StepRecord) -> dict[tuple[str, str], list[FileDiff]]:
    """By parent and candidate. One candidate may meet two parents."""
    pairs = {(c.parent, c.version) for c in step.candidates}
    pairs |= {(d.parent, d.candidate) for d in step.decisions}
    versions = skills.load_many(scope, {version for pair in pairs for version in pair})
    return {
        (old, new): diff_skills(versions[old], versions[new])
        for old, new in pairs
        if {old, new} <= versions.keys()
    }


def diff_between(scope: Scope, old: str, new: str) -> list[FileDiff]:
    return diff_skills(skills.load(scope, old), skills.load(scope, new))
