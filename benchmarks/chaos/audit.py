"""What must hold once the faults are over: the archive, against the provider's own bill."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from sqlalchemy import func, select

from benchmarks.chaos.provider import Provider
from benchmarks.chaos.workload import CONCURRENCY, Case, Json
from skillratchet.archive import Archive, Session
from skillratchet.archive.tables import Call, Run, Sample, Step, Trial


@dataclass
class Watched:
    """A run, and what was seen of it while it ran."""

    case: Case
    id: str
    steps_seen: list[tuple[int, Json]] = field(default_factory=list)
    trials_exposed: int = 0  # in hand when a fault struck, each with one call in flight at most

    def look(self, session: Session, disrupted: bool) -> bool:
        """Says whether the run is still going."""
        self.steps_seen += [step for step in self.steps(session) if step not in self.steps_seen]
        if disrupted:
            self.trials_exposed += _count(session, Trial, self.id, Trial.lease_until > 0)
        return session.get_one(Run, self.id).status in ("queued", "running")

    def steps(self, session: Session) -> list[tuple[int, Json]]:
        query = select(Step.number, Step.record).where(Step.run_id == self.id)
        return [(number, record) for number, record in session.execute(query.order_by(Step.number))]


class Audit:
    def __init__(self, archive: Archive, watched: Watched, provider: Provider) -> None:
        self.watched, name, id = watched, watched.case.name, watched.id
        with archive.session() as session:
            self.run = session.get_one(Run, id)
            self.steps = watched.steps(session)
            keys = session.scalars(select(Call.key).where(Call.run_id == id)).all()
            self.scored = _count(session, Sample, id, Sample.error.is_(None))
            self.searched = _count(session, Sample, id, Sample.split != "test")
        self.journaled = len(keys)
        needed = len(set(keys) - {"probe"}) + keys.count("probe")
        self.billed = provider.outcomes[name]["answered"]
        self.billed_usd = provider.usd[name]
        self.paid_again = self.billed - needed
        # A run that waits for no trial is claimed a second time only after losing its worker.
        self.in_flight = (
            watched.trials_exposed if watched.case.queued else CONCURRENCY * (self.run.epoch - 1)
        )

    def problems(self) -> Iterator[str]:
        run, case = self.run, self.watched.case
        if run.status != "finished" or case.ends_by not in (run.stop_reason or ""):
            yield f"is {run.status}: {run.stop_reason}"
        elif run.kind == "optimize" and not case.ends_by and run.verdict != "improved":
            yield f"missed a gain that it finds when left alone: {run.verdict}"
        if [number for number, _ in self.steps] != list(range(1, run.step + 1)):
            yield f"is at step {run.step}, but has {len(self.steps)} on record"
        if any(step not in self.steps for step in self.watched.steps_seen):
            yield "changed a step after committing it"
        if run.rollouts != self.scored:
            yield f"counts {run.rollouts} rollouts, but has {self.scored}"
        if (counted := sum(spend.calls for spend in run.spend)) != self.journaled:
            yield f"counts {counted} calls, but has {self.journaled}"
        if not 0 <= self.paid_again <= self.in_flight:
            yield f"paid again for {self.paid_again} calls, with at most {self.in_flight} in flight"
        used = {
            "max_usd": self.billed_usd,
            "max_rollouts": self.searched,
            "max_minutes": run.seconds / 60,
        }
        for cap, amount in used.items():
            if round(amount, 9) > (run.settings[cap] or inf):
                yield f"passed {cap}: {amount:g} of {run.settings[cap]:g}"


def _count(session: Session, table: type[Sample | Trial], run_id: str, *conditions: object) -> int:
    return session.scalar(select(func.count()).where(table.run_id == run_id, *conditions))
