"""Diagnose: from failures to edits, each with the tasks that it should fix."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from skillratchet.datasets import Task
from skillratchet.records import EditRecord
from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.engine.signals import gather
from worker.methods.proposals import Patch
from worker.methods.ratchet.examples import Teacher, has_examples
from worker.methods.ratchet.groups import Trait, group
from worker.methods.ratchet.state import State
from worker.prompts import render

MOST_EDITS = 4
GROUP_FAILURES, GROUP_EXAMPLES = 5, 8
EXAMPLE_TRIES = 2  # diagnoses of a failure, after which it gets a rule instead
LEAST_HIDDEN, MOST_HIDDEN = 2, 6


@dataclass(frozen=True)
class Proposal:
    edits: list[EditRecord]
    cited: Sequence[Rollout]
    uncited: Sequence[Rollout]  # the other failures that the optimizer saw
    shown: Sequence[Task]
    general: bool = False  # it cannot have been written for one task alone
    modelled: Sequence[Rollout] = ()  # failures on which its examples are modelled


class Topic(BaseModel):
    topic: str


async def diagnose(
    search: Search, state: State, teacher: Teacher, skill: Skill, failures: Sequence[Rollout]
) -> list[Proposal]:
    diagnoses = {failure.task_id: state.seen[failure.task_id].diagnoses for failure in failures}
    fresh = (failure for failure in failures if diagnoses[failure.task_id] <= EXAMPLE_TRIES)
    taught = [failure for failure in fresh if teacher.can_teach(skill, failure)]
    answers = [examples] if (examples := await _give_examples(teacher, skill, taught)) else []
    if examples:
        failures = [failure for failure in failures if failure not in taught]
    answers += await gather(
        _name_topic(search, skill, members, teacher.labelled[trait.name])
        if trait.kind == "label"
        else _reflect(search, state, skill, members, trait)
        for trait, members in group(failures, teacher.labelled, diagnoses)
    )
    proposals = [proposal for answer in answers for proposal in answer]
    search.note(
        "Diagnose", f"Groups of failures: {len(answers)}. Edits proposed: {len(proposals)}."
    )
    return proposals


async def _give_examples(
    teacher: Teacher, skill: Skill, failures: Sequence[Rollout]
) -> list[Proposal]:
    """An example is bound to fix its own model, so the first are tested on other failures."""
    first = not has_examples(skill)
    count = min(len(failures) // 2, MOST_HIDDEN) if first else 0
    if not failures or (first and count < LEAST_HIDDEN):
        return []
    hidden, modelled = failures[:count], failures[count:]
    edit, shown = await teacher.write(skill, [f.task for f in modelled], [f.task for f in hidden])
    if edit is None:
        return []
    return [Proposal([edit], hidden or modelled, [], shown, general=True, modelled=modelled)]


async def _name_topic(
    search: Search, skill: Skill, failures: Sequence[Rollout], labelled: Sequence[Task]
) -> list[Proposal]:
    """One narrow question, which even a small model can answer. Code writes the rule."""
    cited = [failure.task for failure in failures[:GROUP_FAILURES]]
    answer, shown = cited[0].expected, cited
    # A label's first rule should cover all of it, and more of its tasks cost no rollout.
    # A later rule is for what the first has missed.
    if render("ratchet/rule", topic="\0", answer=answer).partition("\0")[2] not in skill.text:
        shown = list(dict.fromkeys([*cited, *labelled[: 2 * GROUP_EXAMPLES]]))[:GROUP_EXAMPLES]
    reply = await search.optimizer.ask("ratchet/group", Topic, tasks=shown)
    if reply is None or not (topic := " ".join(reply.topic.split()).strip(" .")):
        return []
    edit = EditRecord(
        op="append",
        content=render("ratchet/rule", topic=topic, answer=answer),
        reason=f"Failures share the expected answer {answer}.",
        evidence=tuple(task.id for task in cited),
    )
    return [Proposal([edit], failures[:GROUP_FAILURES], [], shown, general=True)]


async def _reflect(
    search: Search, state: State, skill: Skill, failures: Sequence[Rollout], trait: Trait
) -> list[Proposal]:
    patch = await search.optimizer.ask(
        "ratchet/reflect",
        Patch,
        skill=skill,
        failures=failures,
        trait=trait,
        rejected=state.rejected,
        most_edits=MOST_EDITS,
    )
    records = [edit.record() for edit in patch.edits[:MOST_EDITS]] if patch else []
    shown, proposals = [failure.task for failure in failures], []
    for edits in _units(skill, records):
        ids = {id for edit in edits for id in edit.evidence}
        cited = [failure for failure in failures if failure.task_id in ids]
        uncited = [failure for failure in failures if failure.task_id not in ids]
        general = all(edit.op == "delete" for edit in edits)
        proposals.append(Proposal(edits, cited, uncited, shown, general))
    return proposals


def _units(skill: Skill, edits: Sequence[EditRecord]) -> list[list[EditRecord]]:
    """A new file does nothing without the edit that points to it, so they are tested as one."""
    units = [[edit] for edit in edits if edit.path in skill.files]
    for new in (edit for edit in edits if edit.path not in skill.files):
        name = new.path.rpartition("/")[2]
        if pointing := next((unit for unit in units if name in unit[-1].content), None):
            pointing.insert(0, new)
        else:
            units.append([new])
    return units
