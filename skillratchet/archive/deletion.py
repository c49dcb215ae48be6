"""Deleting runs and projects, without taking what other runs rely on.

A run goes in two transactions. The first removes it, and takes the rollouts that nobody else has
used out of the cache. `tidy` removes those, once no run can have found them there before.
"""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, func, select, update

from skillratchet.archive import accounts, inner_runs, runs
from skillratchet.archive.database import Archive
from skillratchet.archive.scope import Scope
from skillratchet.archive.sql import CHUNK, Now
from skillratchet.archive.tables import (
    Blob,
    DeletedRun,
    Event,
    Project,
    Release,
    Rollout,
    Run,
    Sample,
    Trial,
    utc_now,
)
from skillratchet.batches import chunks
from skillratchet.errors import BadInputError, ConflictError
from skillratchet.records import ACTIVE, ENDED

CLOCK_SLACK = timedelta(minutes=1)  # between hosts, and until a deletion has committed


def delete_run(scope: Scope, id: str, by: str) -> Run:
    """With its inner runs. The versions that they made stay in their skills' lineage."""
    _lock(scope)
    run = runs.get(scope, id)
    if run.parent_id:
        raise ConflictError(f"An inner run is deleted with its outer run, {run.parent_id}.")
    if run.status not in ENDED:
        raise ConflictError("This run has not ended. Cancel it first.")
    family = scope.session.scalars(scope.select(Run).where(Run.id.in_(inner_runs.family(id)))).all()
    ids = [each.id for each in family]
    _require_no_worker(scope, Run.id.in_(ids))
    if release := scope.find(Release, Release.run_id.in_(ids)):
        raise ConflictError(f"Release {release.number} rests on this run's verdict, so it stays.")
    remains = [scope.add(_remains_of(scope, each, by)) for each in family]
    changes = scope.session.connection()
    subjects = Event.subject.in_([f"runs/{each}" for each in ids])
    changes.execute(update(Event).where(subjects).values(subject=None))
    changes.execute(delete(Run).where(Run.id == id))
    changes.execute(update(Rollout).where(*_unused(scope), Rollout.reusable).values(reusable=False))
    for each in remains:
        each.deleted_at = utc_now()
    return run


def delete_project(scope: Scope, name: str) -> None:
    """People keep their accounts, but not the tokens whose default project this was."""
    if name != _lock(scope).name:
        raise BadInputError("To delete a project, confirm with its exact name.")
    if accounts.default_project(scope.session).project_id == scope.project_id:
        raise ConflictError("The first project stays, since the server's own commands work in it.")
    if active := scope.find(Run, Run.status.in_(ACTIVE), Run.parent_id.is_(None)):
        raise ConflictError(f"Run {active.id} is {active.status}. Cancel it first.")
    _require_no_worker(scope, Run.project_id == scope.project_id)
    changes = scope.session.connection()
    changes.execute(delete(Run).where(Run.project_id == scope.project_id))  # before their skills
    changes.execute(delete(Project).where(Project.id == scope.project_id))


def tidy(archive: Archive) -> None:
    """Free what deleted runs have left. Cheap when there is nothing to do."""
    with archive.session() as session:
        untidy = select(DeletedRun.project_id).where(~DeletedRun.tidied).distinct()
        projects = [id for id in session.scalars(untidy).all() if _may_tidy(Scope(session, id))]
    for project_id in projects:
        with archive.scope(project_id, write=True) as scope:
            _lock(scope)
            if _may_tidy(scope):
                _free(scope)
    if projects:
        archive.shrink()


def _lock(scope: Scope) -> Project:
    """One deletion at a time in a project. Rows may still be added to it."""
    own = select(Project).where(Project.id == scope.project_id).with_for_update(key_share=True)
    if (project := scope.session.scalar(own)) is None:
        raise ConflictError("The project has just been deleted.")
    return project


def _require_no_worker(scope: Scope, chosen: ColumnElement[bool]) -> None:
    in_hand = exists().where(Trial.run_id == Run.id, Trial.lease_until > Now())
    if run := scope.find(Run, chosen, (Run.lease_until > Now()) | in_hand):
        raise ConflictError(f"A worker is still stopping run {run.id}. Try again in a moment.")


def _remains_of(scope: Scope, run: Run, by: str) -> DeletedRun:
    tested = exists().where(Sample.run_id == run.id, Sample.split == "test")
    return DeletedRun(
        id=run.id,
        skill_id=run.skill_id,
        dataset_id=run.dataset_id,
        kind=run.kind,
        these_tasks_only=run.settings["these_tasks_only"],
        used_test=scope.session.scalar(select(tested)),
        created_at=run.created_at,
        deleted_by=by,
    )


def _unused(scope: Scope) -> list[ColumnElement[bool]]:
    deleted = select(DeletedRun.id).where(DeletedRun.project_id == scope.project_id)
    used = exists().where(Sample.paid_by == Rollout.paid_by, Sample.rollout_key == Rollout.key)
    return [Rollout.paid_by.in_(deleted), ~used]


def _may_tidy(scope: Scope) -> bool:
    """What a run has found in the cache is known only to its worker, or to its queued trials."""
    latest = select(func.max(DeletedRun.deleted_at)).filter_by(project_id=scope.project_id)
    if (deleted_at := scope.session.scalar(latest)) is None:
        return False
    at_work = (Run.lease_until > 0) | exists().where(Trial.run_id == Run.id)
    older = Run.created_at < deleted_at + CLOCK_SLACK
    return scope.find(Run, Run.status.not_in(ENDED), older, at_work) is None


def _free(scope: Scope) -> None:
    changes = scope.session.connection()
    changes.execute(delete(Rollout).where(*_unused(scope), ~Rollout.reusable))
    deleted = select(DeletedRun.id).where(DeletedRun.project_id == scope.project_id)
    with_files = select(Blob.made_by).where(Blob.project_id == scope.project_id).distinct()
    for run_id in changes.scalars(with_files.where(Blob.made_by.in_(deleted))).all():
        own = (Blob.project_id == scope.project_id, Blob.made_by == run_id)
        for chunk in chunks(_unused_files(scope, run_id, own), CHUNK):
            changes.execute(delete(Blob).where(*own, Blob.hash.in_(chunk)))
    changes.execute(update(DeletedRun).filter_by(project_id=scope.project_id).values(tidied=True))


def _unused_files(scope: Scope, run_id: str, own: Sequence[ColumnElement[bool]]) -> list[str]:
    outcomes = select(Rollout.outcome).where(Rollout.paid_by == run_id)
    kept = {
        file["blob"]
        for outcome in scope.session.scalars(outcomes.execution_options(yield_per=100))
        for file in outcome["files"].values()
    }
    return [
        hash for hash in scope.session.scalars(select(Blob.hash).where(*own)) if hash not in kept
    ]
