"""The agent's patch, and the rules that it must keep."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from skillratchet.datasets import Task
from skillratchet.records import EditRecord
from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.desk import Consultation, Desk, Sample
from worker.methods.guards import Guards
from worker.methods.proposals import ProposedEdit

LEAST_FAILURES = 2


class CheckedEdit(ProposedEdit):
    checked_against: str = Field("", description="Id of a passed sample of the same type.")


class CheckedPatch(BaseModel):
    edits: list[CheckedEdit]


@dataclass
class Vetted:
    candidate: Skill
    edits: list[EditRecord] = field(default_factory=list)
    checks: list[Task] = field(default_factory=list)


async def propose(
    search: Search, guards: Guards, desk: Desk, rejected: Sequence[EditRecord]
) -> tuple[Skill, list[Task]]:
    """The patched skill, which may be the same, and the passed tasks that it must not break."""
    options = search.settings.lite
    if sum(sample.status == "failed" for sample in desk.samples.values()) < LEAST_FAILURES:
        return desk.skill, []

    def vet(patch: CheckedPatch) -> Vetted:
        return _vet(patch, guards, desk, options.max_edits)

    consultation = Consultation(search.optimizer, desk, CheckedPatch, lambda p: vet(p).edits)
    patch = await consultation.hold("lite/round", options=options, rejected=rejected)
    vetted = vet(patch) if patch else Vetted(desk.skill)
    search.note(
        "Patch",
        f"The agent read {len(desk.opened)} samples and submitted {len(vetted.edits)} edits.",
        [sample.path for sample in desk.opened.values()],
    )
    search.step.edits += vetted.edits
    return vetted.candidate, list(dict.fromkeys(vetted.checks))


def _vet(patch: CheckedPatch, guards: Guards, desk: Desk, most_edits: int) -> Vetted:
    vetted = Vetted(desk.skill)
    for position, proposed in enumerate(patch.edits):
        edit = desk.record(proposed)
        failures = [each for each in desk.cited(proposed.evidence) if each.status == "failed"]
        peers = _passed_peers(desk, failures)
        checks = [each for each in desk.cited([proposed.checked_against]) if each.path in peers]
        vetted.edits.append(edit)
        if position >= most_edits:
            edit.fate, edit.detail = "too_many", f"A patch has at most {most_edits} edits."
        elif len(failures) < LEAST_FAILURES:
            edit.fate, edit.detail = (
                "no_evidence",
                "It must cite two failed samples that were read.",
            )
        elif peers and not checks:
            edit.fate = "unchecked"
            edit.detail = f"It must name a passed sample of its type that was read, as {peers[0]}."
        elif edited := guards.apply(vetted.candidate, edit, desk.tasks):
            vetted.candidate = edited
            vetted.checks += [sample.rollout.task for sample in checks]
    return vetted


def _passed_peers(desk: Desk, failures: Sequence[Sample]) -> list[str]:
    types = [failure.tags for failure in failures]
    return [p for p, each in desk.samples.items() if each.status == "passed" and each.tags in types]
