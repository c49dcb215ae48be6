"""Which workers are alive."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from skillratchet.archive.leases import QUEUES
from skillratchet.archive.scope import Scope
from skillratchet.archive.sql import Now, database_of, insert_into
from skillratchet.archive.tables import Run, Trial, Worker
from skillratchet.equipment import Equipment
from skillratchet.records import ACTIVE

SILENT_SECONDS = 15  # after which a worker counts as gone


def check_in(
    session: Session,
    id: str,
    name: str,
    queues: Sequence[str],
    slots: int,
    busy: int,
    equipment: Equipment,
) -> None:
    state = {"name": name, "queues": ",".join(queues), "slots": slots, "busy": busy}
    new = insert_into(database_of(session), Worker).values(
        id=id, seen_at=Now(), equipment=equipment.model_dump(), **state
    )
    seen = {"busy": busy, "seen_at": Now()}
    session.execute(new.on_conflict_do_update(index_elements=["id"], set_=seen))


def check_out(session: Session, id: str) -> None:
    long_gone = Worker.seen_at < Now() - 3600
    session.connection().execute(delete(Worker).where((Worker.id == id) | long_gone))


def alive(session: Session) -> Sequence[Worker]:
    recent = select(Worker).where(Worker.seen_at > Now() - SILENT_SECONDS)
    return session.scalars(recent.order_by(Worker.name)).all()


def fleet(session: Session) -> list[Equipment]:
    return [Equipment.model_validate(worker.equipment) for worker in alive(session)]


def unserved_queues(session: Session, run_id: str) -> list[str]:
    """The queues that this run needs now and that no worker serves."""
    pending = select(Trial.queue).where(Trial.run_id == run_id, ~Trial.finished).distinct()
    return sorted({"runs", *session.scalars(pending)} - served_queues(session))


def served_queues(session: Session) -> set[str]:
    return {queue for worker in alive(session) for queue in worker.queues.split(",")}


def backlog(scope: Scope) -> dict[str, tuple[int, int]]:
    """For each queue, how much of this project's work waits and how much is in hand."""
    session, counts = scope.session, {}
    active = select(Run.id).where(Run.project_id == scope.project_id, Run.status.in_(ACTIVE))
    wanted = Trial.run_id.is_(None) | Trial.run_id.in_(active)
    for queue in QUEUES:
        trials = scope.select(Trial).where(Trial.queue == queue, ~Trial.finished, wanted)
        leased = Run.lease_until if queue == "runs" else Trial.lease_until
        numbers = (func.count().filter(leased < Now()), func.count().filter(leased >= Now()))
        query = (active if queue == "runs" else trials).with_only_columns(*numbers)
        waiting, in_hand = session.execute(query).one()
        counts[queue] = waiting, in_hand
    return counts
