"""A run's trigger scores."""

from collections import defaultdict

from sqlalchemy import select

from skillratchet.archive.scope import Scope
from skillratchet.archive.tables import Run, Sample
from skillratchet.gates.triggers import TriggerScores


class VersionTriggers(TriggerScores):
    version: str
    split: str


def scores(scope: Scope, run: Run) -> list[VersionTriggers]:
    """By version and split. Rollouts that ended in an error count for nothing."""
    should, did = (Sample.grade[name].as_boolean() for name in ("should_trigger", "triggered"))
    query = select(Sample.version, Sample.split, should, did).where(
        Sample.run_id == run.id, should.is_not(None)
    )
    groups: dict[tuple[str, str], list[tuple[bool, bool]]] = defaultdict(list)
    for version, split, wanted, loaded in scope.session.execute(query):
        groups[version, split].append((wanted, loaded))
    return [
        VersionTriggers(version=version, split=split, **dict(TriggerScores.of(rollouts)))
        for (version, split), rollouts in sorted(groups.items())
    ]
