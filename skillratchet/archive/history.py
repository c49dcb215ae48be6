"""Finding runs, and what people add to them afterwards."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, or_, select

from skillratchet.archive import comments, runs
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Comment, DatasetRow, Rollout, Run, RunTag, Sample, SkillRow
from skillratchet.errors import BadInputError, ConflictError
from skillratchet.records import Estimate
from skillratchet.settings.run import RunSettings
from skillratchet.settings.team import Caps

MOST_CHOICES = 200


class RunFilter(BaseModel):
    q: str = Field("", max_length=200, description="Words in names, ids, tags and comments.")
    skill: str = ""
    dataset: str = ""
    method: str = ""
    model: str = ""
    person: str = ""
    tag: str = ""
    verdict: str = ""
    status: str = ""


_COLUMNS = {
    "skill": Run.skill_id,
    "dataset": Run.dataset_id,
    "method": Run.method,
    "model": Run.target,
    "person": Run.created_by,
    "verdict": Run.verdict,
    "status": Run.status,
}


def search(scope: Scope, wanted: RunFilter, window: Window) -> Page[Run]:
    conditions = [_mentions(word) for word in wanted.q.split()]
    conditions += [column == v for name, column in _COLUMNS.items() if (v := getattr(wanted, name))]
    conditions.append(Run.parent_id.is_(None))  # an outer run lists its own, and counts their cost
    if wanted.tag:
        conditions.append(Run.tags.any(RunTag.name == wanted.tag))
    return scope.page(scope.select(Run).where(*conditions), window, Run.created_at.desc(), Run.id)


def choices(scope: Scope) -> dict[str, dict[str, str]]:
    """For each filter, the values that some run has, with their labels."""
    labels = {"skill": SkillRow.name, "dataset": DatasetRow.name}
    found = {}
    for name, column in (_COLUMNS | {"tag": RunTag.name}).items():
        label = labels.get(name, column)
        query = select(column, label.label("label")).select_from(Run)
        if label.class_ is not Run:
            query = query.join(label.class_)
        query = query.where(Run.project_id == scope.project_id, column.is_not(None))
        rows = scope.session.execute(query.distinct().order_by("label").limit(MOST_CHOICES))
        found[name] = {str(value): str(text) for value, text in rows}
    return found


def pace_of(scope: Scope, settings: RunSettings) -> float | None:
    """Seconds a rollout in the last finished run with this target, harness and concurrency."""
    alike = scope.select(Run).where(
        Run.target == settings.target,
        Run.status == "finished",
        Run.rollouts > Run.cached,
        Run.settings["concurrency"].as_integer() == settings.concurrency,
        Run.settings["harness"]["name"].as_string() == (settings.harness and settings.harness.name),
    )
    last = scope.session.scalars(alike.order_by(Run.created_at.desc()).limit(1)).first()
    return last.seconds / (last.rollouts - last.cached) if last else None


def usd_with_cached(scope: Scope, run: Run) -> float | None:
    """What the run would have cost with no cache. Cached grades count at the run's own mean."""
    if (paid := runs.usd_of(run)) is None or not run.cached:
        return paid
    reused = (
        select(func.sum(Rollout.outcome["usd"].as_float()))
        .join(Sample, Sample.rollout_key == Rollout.key)
        .where(Sample.run_id == run.id, Sample.cached)
    )
    judged = sum(spend.usd or 0 for spend in run.spend if spend.role == "judge")
    grades = judged * run.cached / max(run.rollouts - run.cached, 1)
    return paid + float(scope.session.scalar(reused) or 0) + grades


def set_tags(run: Run, names: Sequence[str]) -> None:
    kept = {tag.name: tag for tag in run.tags}
    run.tags = [kept.get(name) or RunTag(name=name) for name in sorted(set(names))]


def raise_caps(scope: Scope, run: Run, caps: Caps) -> None:
    """The engine reads the caps again at each step. A lower one could starve the final test."""
    scope.session.refresh(run, with_for_update={"of": Run})
    if not comments.can_steer(run):
        raise ConflictError("This run's search is over. Continue from its best version instead.")
    asked = caps.model_dump(exclude_none=True)
    for name, cap in asked.items():
        if run.settings[name] is None:
            raise BadInputError(f"This run has no {name} to raise.")
        if cap < run.settings[name]:
            raise BadInputError(f"{name} is {run.settings[name]:g}, and can only be raised.")
    run.settings = run.settings | asked
    report = runs.report_of(run)
    if report.estimate and caps.max_rollouts:
        report.estimate = _scaled(report.estimate, caps.max_rollouts)
        run.report = report.model_dump(mode="json")


def _scaled(estimate: Estimate, search_rollouts: int) -> Estimate:
    final = estimate.test_rollouts
    factor = (search_rollouts + final) / (estimate.search_rollouts + final)
    grown = {name: v * factor for name in ("usd", "minutes") if (v := getattr(estimate, name))}
    return estimate.model_copy(update={"search_rollouts": search_rollouts, **grown})


def _mentions(word: str) -> ColumnElement[bool]:
    own = (Run.id, Run.target, Run.method, Run.created_by, Run.verdict, Run.best_version)
    said = select(Comment.run_id).where(Comment.text.icontains(word, autoescape=True))
    return or_(
        *(column.icontains(word, autoescape=True) for column in own),
        Run.skill.has(SkillRow.name.icontains(word, autoescape=True)),
        Run.dataset.has(DatasetRow.name.icontains(word, autoescape=True)),
        Run.tags.any(RunTag.name.icontains(word, autoescape=True)),
        Run.id.in_(said),
    )
