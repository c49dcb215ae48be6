"""Making a candidate, within the budget and whole or not at all."""

from pydantic import BaseModel, Field

from skillratchet.datasets import Task
from skillratchet.errors import BadInputError
from skillratchet.records import EditRecord
from skillratchet.search_tree import Node, Proposal
from skillratchet.settings.infinity import MOST_PREDICTED
from skillratchet.skills import Fate, Skill
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.infinity.state import State
from worker.methods.proposals import ProposedEdit


class Draft(Proposal, coerce_numbers_to_str=True):  # task ids often look like numbers
    edits: list[ProposedEdit] = Field(min_length=1)
    fixes: str | None = Field(
        None, description="Only for a fix that the reviewer asked for: the candidate."
    )


class Candidates(BaseModel):
    candidates: list[str] = Field(min_length=1, description="Names, such as v1.")


def create(search: Search, state: State, guards: Guards, draft: Draft, seen: list[Task]) -> Node:
    """`seen` are the train tasks that were rolled out, the weakest first."""
    sent_back = _sent_back(state, state.nodes[draft.fixes]) if draft.fixes in state.nodes else None
    if not sent_back and state.spent >= (budget := search.settings.infinity.max_candidates):
        raise BadInputError(f"the budget of {budget} candidates is spent.")
    cited = [task.id for task in seen if task.id in draft.should_improve]
    proposal = Proposal(**draft.model_dump() | {"should_improve": cited[:MOST_PREDICTED]})
    start = sent_back.name if sent_back else state.parent
    base = search.version(state.versions[start])
    edits = [_record(edit, start, base, proposal) for edit in draft.edits]
    search.step.edits += edits
    skill = guards.apply_all(base, edits, seen)
    if problem := _problem(state, skill, edits):
        for edit in (edit for edit in edits if edit.fate == Fate.applied):
            edit.fate, edit.detail = "untested", "Its candidate was not made."
        raise BadInputError(f"nothing was made or spent. {problem}")
    search.store(skill, base)
    for edit in edits:
        edit.candidate = skill.hash
    return Node(
        name=f"v{len(state.versions)}",
        version=skill.hash,
        parent=sent_back.parent if sent_back else start,
        fixes=sent_back.name if sent_back else None,
        step=search.step.number,
        proposal=proposal,
    )


def _sent_back(state: State, node: Node) -> Node:
    name = node.name
    if not node.review or node.review.verdict != "fix":
        raise BadInputError(f"the reviewer has not asked for a fix of {name}.")
    if any(other.fixes == name for other in state.nodes.values()):
        raise BadInputError(f"{name} has been fixed already.")
    return node


def _record(proposed: ProposedEdit, name: str, base: Skill, proposal: Proposal) -> EditRecord:
    edit = proposed.record()
    edit.reason, edit.evidence = edit.reason or proposal.observation, (*proposal.should_improve,)
    if edit.path not in base.files:  # named as read_file names it
        edit.path = edit.path.removeprefix(f"{name}/")
    return edit


def _problem(state: State, skill: Skill, edits: list[EditRecord]) -> str | None:
    refused = [
        f"Edit {number}: {edit.fate.replace('_', ' ')}. {edit.detail}".rstrip()
        for number, edit in enumerate(edits, 1)
        if edit.fate != Fate.applied
    ]
    twin = state.name_of(skill.hash)
    return " ".join(refused) or (twin and f"That is {twin} again.")
