"""Diagnose: from failures to edits, each with the tasks that it should fix."""

from collections import defaultdict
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
from worker.methods.ratchet.pool import MOST_DIAGNOSES
from worker.methods.ratchet.state import State
from worker.prompts import render

MOST_EDITS = 4
GROUP_FAILURES, GROUP_EXAMPLES = 5, 8
SHARED_BY = 4  # train tasks with one answer, which makes it a label
UNCITED_TRIES = 6  # failures tried for an edit that cites none


@dataclass(frozen=True)
class Proposal:
    edit: EditRecord
    cited: Sequence[Task]
    shown: Sequence[Task]


class Topic(BaseModel):
    topic: str


async def diagnose(
    search: Search, state: State, skill: Skill, failures: Sequence[Rollout]
) -> list[Proposal]:
    """Failures that share an answer get one narrow question, which even a small model can answer.

    The others, and those for which that has not worked, are reflected on together.
    """
    by_answer: dict[str | None, list[Task]] = defaultdict(list)
    for task in search.train.values():
        if task.expected and not task.choices:  # a choice's letter means nothing across tasks
            by_answer[task.expected].append(task)
    groups: dict[str | None, list[Rollout]] = defaultdict(list)
    mixed = []
    for failure in failures:
        sighting, answer = state.seen[failure.task_id], failure.task.expected
        sighting.diagnoses += 1
        labelled = len(by_answer[answer]) >= SHARED_BY and not failure.outcome.failure
        narrow = labelled and sighting.diagnoses < MOST_DIAGNOSES
        (groups[answer] if narrow else mixed).append(failure)
    largest_first = sorted(groups.items(), key=lambda group: -len(group[1]))
    questions = [_name_topic(search, group, by_answer[answer]) for answer, group in largest_first]
    if mixed:
        questions.append(_reflect(search, state, skill, mixed))
    proposals = [proposal for answer in await gather(questions) for proposal in answer]
    search.note(
        "Diagnose", f"{len(proposals)} edits from {len(questions)} questions to the optimizer."
    )
    return proposals


async def _name_topic(
    search: Search, failures: Sequence[Rollout], labelled: Sequence[Task]
) -> list[Proposal]:
    """More tasks with the same answer cost no rollout, and keep the rule from being too narrow."""
    cited = [failure.task for failure in failures[:GROUP_FAILURES]]
    shown = list(dict.fromkeys([*cited, *labelled[: 2 * GROUP_EXAMPLES]]))[:GROUP_EXAMPLES]
    answer = cited[0].expected
    reply = await search.optimizer.ask("ratchet/group", Topic, tasks=shown, answer=answer)
    if reply is None or not (topic := " ".join(reply.topic.split()).strip(" .")):
        return []
    edit = EditRecord(
        op="append",
        content=render("ratchet/rule", topic=topic, answer=answer),
        reason=f"{len(failures)} failures share the expected answer {answer}.",
        evidence=tuple(task.id for task in cited),
    )
    return [Proposal(edit, cited, shown)]


async def _reflect(
    search: Search, state: State, skill: Skill, failures: Sequence[Rollout]
) -> list[Proposal]:
    patch = await search.optimizer.ask(
        "ratchet/reflect",
        Patch,
        skill=skill,
        failures=failures,
        rejected=state.rejected,
        most_edits=MOST_EDITS,
    )
    shown = {failure.task_id: failure.task for failure in failures}
    proposals = []
    for proposed in patch.edits[:MOST_EDITS] if patch else ():
        cited = [shown[id] for id in dict.fromkeys(proposed.evidence) if id in shown]
        tried = cited or list(shown.values())[:UNCITED_TRIES]
        proposals.append(Proposal(proposed.record(), tried, list(shown.values())))
    return proposals
