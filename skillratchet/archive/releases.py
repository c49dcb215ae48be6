"""The versions that people have approved for use."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import aliased

from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Release, Run, SkillRow
from skillratchet.errors import ConflictError


def page(scope: Scope, skill: SkillRow, window: Window) -> Page[Release]:
    query = scope.select(Release).where(Release.skill_id == skill.id)
    return scope.page(query, window, Release.number.desc())


def in_use(scope: Scope, skill_ids: Sequence[str]) -> dict[str, Release]:
    other = aliased(Release)
    latest = select(func.max(other.number)).where(other.skill_id == Release.skill_id)
    conditions = (Release.skill_id.in_(skill_ids), Release.number == latest.scalar_subquery())
    found = scope.session.scalars(scope.select(Release).where(*conditions))
    return {release.skill_id: release for release in found}


def current(scope: Scope, skill: SkillRow) -> Release | None:
    return in_use(scope, [skill.id]).get(skill.id)


def create(
    scope: Scope, skill: SkillRow, version: str, run_id: str | None, by: str, note: str
) -> Release:
    now = current(scope, skill)
    if now and now.version == version:
        raise ConflictError("This version is the released one already.")
    release = Release(version=version, run_id=run_id, fallback=now.number if now else None)
    release.note, release.is_rollback = note, False
    return _append(scope, skill, release, now, by)


def roll_back(scope: Scope, skill: SkillRow, number: int, by: str) -> Release:
    """Naming the release to undo keeps two people's clicks from going back twice."""
    now = current(scope, skill)
    if now is None or now.number != number:
        raise ConflictError(f"Release {number} is not the one in use.")
    if now.fallback is None:
        raise ConflictError("There is no earlier release to go back to.")
    same = (Release.skill_id == skill.id, Release.number == now.fallback)
    earlier = scope.get(Release, "such release", *same)
    release = Release(version=earlier.version, run_id=earlier.run_id, fallback=earlier.fallback)
    release.note, release.is_rollback = f"Back to release {earlier.number}.", True
    return _append(scope, skill, release, now, by)


def run_that_tested(scope: Scope, version: str) -> Run | None:
    """The latest run that ended with this version. One that began with it proves no gain."""
    tested = scope.select(Run).where(Run.best_version == version, Run.verdict.is_not(None))
    latest = tested.order_by(Run.seed_version == version, Run.created_at.desc()).limit(1)
    return scope.session.scalars(latest).first()


def _append(
    scope: Scope, skill: SkillRow, release: Release, now: Release | None, by: str
) -> Release:
    release.skill_id, release.approved_by = skill.id, by
    release.number = now.number + 1 if now else 1
    return scope.add(release)
