"""What a run has paid for, written as it happens so that a replay pays for nothing again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby
from operator import itemgetter

from sqlalchemy import Insert, bindparam, func, insert, select, update
from sqlalchemy.orm import Session

from skillratchet.archive import leases
from skillratchet.archive.leases import Lease
from skillratchet.archive.scope import Scope
from skillratchet.archive.sql import CHUNK, database_of, insert_into, insert_new
from skillratchet.archive.tables import Call, Json, Rollout, Run, Sample, Spend
from skillratchet.batches import chunks

# The statements of `append` are built once, since that takes longer than running them.
_COUNT = (
    update(Run)
    .where(Run.id == bindparam("run"))
    .values(
        rollouts=Run.rollouts + bindparam("more_rollouts"),
        cached=Run.cached + bindparam("more_cached"),
        errors=Run.errors + bindparam("more_errors"),
        usd_committed=Run.usd_committed + bindparam("more_usd"),
    )
)


@dataclass
class Entries:
    """Rows that are written in one transaction."""

    calls: list[Json] = field(default_factory=list)
    rollouts: list[Json] = field(default_factory=list)
    samples: list[Json] = field(default_factory=list)
    errors: int = 0
    usd_freed: float = 0.0  # held for calls that are now over


def append(
    session: Session, lease: Lease, run_id: str, entries: Entries, outer_id: str | None = None
) -> None:
    """What an inner run spends is held by its outer run, and counts for both."""
    samples = [sample for sample in entries.samples if sample["error"] is None]
    usd = sum(call["usd"] or 0 for call in entries.calls) - entries.usd_freed
    if outer_id:
        outer = update(Run).where(Run.id == outer_id)
        session.connection().execute(outer.values(usd_committed=Run.usd_committed + usd))
        _add_spend(session, outer_id, entries.calls)
    added = {
        "run": run_id,
        "more_rollouts": len(samples),
        "more_cached": sum(sample["cached"] for sample in samples),
        "more_errors": entries.errors,
        "more_usd": 0.0 if outer_id else usd,
    }
    session.connection().execute(_COUNT, added)
    if entries.calls:
        # Not fenced: money spent under a lost lease is spent all the same.
        session.connection().execute(insert(Call), entries.calls)
        _add_spend(session, run_id, entries.calls)
    if entries.rollouts or entries.samples:
        # A crash counts against a step only while the step gets no further.
        leases.write(session, lease, **{"attempts": 1} if samples else {})
        insert_new(session, Rollout, entries.rollouts)
        _replace_samples(session, entries.samples)


def has_call(session: Session, id: str) -> bool:
    return session.scalar(select(Call.id).where(Call.id == id)) is not None


def hold_usd(session: Session, run_id: str, usd: float, limit: float) -> bool:
    """Set money aside for one call, if it fits under the limit."""
    fits = update(Run).where(Run.id == run_id, Run.usd_committed + usd <= limit)
    held = fits.values(usd_committed=Run.usd_committed + usd).returning(Run.id)
    return session.connection().scalar(held) is not None


def usd_spent(session: Session, run_id: str) -> float:
    return session.scalar(select(func.sum(Spend.usd)).where(Spend.run_id == run_id)) or 0


def reply(session: Session, run_id: str, key: str) -> Json | None:
    first = select(Call.reply).where(Call.run_id == run_id, Call.key == key)
    return session.scalar(first.order_by(Call.created_at).limit(1))


def samples(session: Session, run_id: str, keys: Sequence[str]) -> dict[str, Sample]:
    query = select(Sample).where(Sample.run_id == run_id)
    return {
        sample.rollout_key: sample
        for chunk in chunks(keys, CHUNK)
        for sample in session.scalars(query.where(Sample.rollout_key.in_(chunk)))
    }


def payers(session: Session, run_id: str, keys: Sequence[str]) -> dict[str, str]:
    """For each rollout that this run can reuse, the run that paid for it.

    A key holds its project's id, so it finds nothing of another project's.
    """
    usable = Rollout.reusable | (Rollout.paid_by == run_id)
    query = select(Rollout.key, Rollout.paid_by).where(usable).order_by(Rollout.paid_by)
    return {
        key: payer
        for chunk in chunks(keys, CHUNK)
        for key, payer in session.execute(query.where(Rollout.key.in_(chunk)))
    }


def outcome(session: Session, rollout_key: str, paid_by: str) -> Json | None:
    rollout = session.get(Rollout, (rollout_key, paid_by))
    return rollout.outcome if rollout else None


def graded(session: Session, grade_key: str, paid_by: str) -> Sample | None:
    query = select(Sample).where(Sample.grade_key == grade_key, Sample.paid_by == paid_by)
    return session.scalar(query.where(Sample.error.is_(None)).limit(1))


def retire_calls(scope: Scope, run_id: str, keys: Sequence[str]) -> None:
    """They stay on record, but a replay asks again."""
    journaled = update(Call).where(Call.run_id == run_id, Call.key.in_(keys))
    scope.session.connection().execute(journaled.values(key="retired"))


def count_samples(session: Session, run_id: str, before_step: int) -> int:
    """Errors apart: a later step may try one again, which makes it that step's."""
    earlier = select(func.count()).where(Sample.run_id == run_id, Sample.step < before_step)
    return session.scalar(earlier.where(Sample.error.is_(None))) or 0


def _replace_samples(session: Session, rows: Sequence[Json]) -> None:
    """A sample is written again only when it was an error before."""
    if rows:
        session.execute(_replacing(database_of(session), tuple(rows[0])), rows)


@cache
def _replacing(database: str, columns: tuple[str, ...]) -> Insert:
    new = insert_into(database, Sample)
    changed = {column: new.excluded[column] for column in columns}
    return new.on_conflict_do_update(index_elements=["run_id", "rollout_key"], set_=changed)


def _add_spend(session: Session, run_id: str, calls: Sequence[Json]) -> None:
    by_role = itemgetter("role")
    for role, group in groupby(sorted(calls, key=by_role), by_role):
        made = list(group)
        costs = [call["usd"] for call in made]
        amounts = {
            "calls": len(made),
            "input_tokens": sum(call["reply"]["input_tokens"] for call in made),
            "output_tokens": sum(call["reply"]["output_tokens"] for call in made),
            "usd": None if None in costs else sum(costs),
        }
        upsert = _adding(database_of(session), tuple(amounts))
        session.execute(upsert, {"run_id": run_id, "role": role, **amounts})


@cache
def _adding(database: str, columns: tuple[str, ...]) -> Insert:
    new = insert_into(database, Spend)
    added = {name: getattr(Spend, name) + new.excluded[name] for name in columns}
    return new.on_conflict_do_update(index_elements=["run_id", "role"], set_=added)
