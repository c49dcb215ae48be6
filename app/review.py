"""All that a person should weigh before a version is released."""

from dataclasses import dataclass

from pydantic import BaseModel

from app.run_view import RunView
from skillratchet.archive import Scope, releases, results, runs, skills
from skillratchet.archive.tables import Run, SkillRow
from skillratchet.errors import BadInputError
from skillratchet.gates.pairs import Pairs
from skillratchet.skills import Finding, check_skill


@dataclass(frozen=True)
class Change:
    before: float
    after: float


class Review(BaseModel):
    version: str
    released: str | None  # the version in use now
    run: RunView | None  # whose verdict speaks for it
    fixed: list[str] = []  # test tasks
    broken: list[str] = []
    skill_tokens: Change | None = None
    rollout_tokens: Change | None = None
    rollout_seconds: Change | None = None
    findings: list[Finding]
    concerns: list[str] = []


def review(scope: Scope, skill: SkillRow, version: str, run_id: str | None) -> Review:
    if skills.get_version(scope, version).skill_id != skill.id:
        raise BadInputError(f"That version is not one of the skill {skill.name!r}.")
    run = runs.get(scope, run_id) if run_id else releases.run_that_tested(scope, version)
    if run and (run.best_version != version or not run.verdict):
        raise BadInputError(f"Run {run.id} gave no verdict on this version.")
    now = releases.current(scope, skill)
    found = Review(
        version=version,
        released=now.version if now else None,
        run=RunView.of(run) if run else None,
        findings=check_skill(skills.load(scope, version)),
    )
    if run:
        _add_measures(scope, run, found)
    found.concerns = _concerns(found)
    return found


def _add_measures(scope: Scope, run: Run, found: Review) -> None:
    if moved := results.movement_on_test(scope, run):
        pairs = Pairs(moved.changed, timed=runs.settings_of(run).timed)
        versions = (run.seed_version, run.best_version)
        found.fixed, found.broken = pairs.fixed, pairs.broken
        found.rollout_tokens, found.rollout_seconds = Change(*moved.tokens), Change(*moved.seconds)
        found.skill_tokens = Change(*(skills.get_version(scope, v).tokens for v in versions))


def _concerns(found: Review) -> list[str]:
    concerns, run = [], found.run
    if run is None:
        concerns.append("No run has given this version a verdict.")
    elif run.verdict != "improved":
        concerns.append(f"Its verdict is {run.verdict}.")
    if run and run.settings.these_tasks_only:
        concerns.append("Its verdict holds only on the tasks that it was fitted to.")
    if run and found.released not in (None, run.seed_version, found.version):
        concerns.append("It was compared with its own seed, not with the version in use.")
    if critical := sum(finding.severity == "critical" for finding in found.findings):
        concerns.append(f"Critical findings: {critical}.")
    return concerns
