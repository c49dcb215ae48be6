"""Reflect: analysts read minibatches of failures, or of successes, side by side."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from skillratchet.batches import chunks
from skillratchet.records import EditRecord
from skillratchet.skills import Skill
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.engine.signals import gather
from worker.methods.proposals import Patch, in_brief
from worker.methods.skillopt.regions import open_body
from worker.methods.skillopt.state import State

Source = Literal["failure", "success"]


class Rewrite(BaseModel):
    reason: str = Field("", description="What changes and why, in one sentence.")
    body: str = Field(description="The whole new text below the front matter.")

    def record(self, skill: Skill) -> EditRecord:
        old, new = open_body(skill.text), open_body(self.body.lstrip())
        return EditRecord(op="replace", target=old, content=new, reason=self.reason)


class Lapses(BaseModel):
    reminders: list[str] = Field([], description="Rules of the skill that were not followed.")


class AwarePatch(Lapses, Patch): ...


class AwareRewrite(Lapses, Rewrite): ...


async def reflect(
    search: Search, state: State, skill: Skill, batches: Sequence[Sequence[Rollout]]
) -> tuple[list[list[EditRecord]], list[str]]:
    """Each analyst's patch, those of failures first, and the reminders for the appendix."""
    size = search.settings.skillopt.minibatch_size
    minibatches = [
        (source, minibatch)
        for source in _sources(search)
        for batch in batches
        for minibatch in chunks([r for r in batch if r.passed == (source == "success")], size)
    ]
    replies = await gather(_analyse(search, state, skill, *each) for each in minibatches)
    patches = [edits for edits, _ in replies if edits]
    search.note(
        "Reflect",
        f"{len(patches)} patches from {len(minibatches)} analysts.",
        [[in_brief(edit) for edit in patch] for patch in patches],
    )
    return patches, [reminder for _, reminders in replies for reminder in reminders]


def _sources(search: Search) -> tuple[Source, ...]:
    if search.settings.objective == "shrink":
        return ("success",)  # a failure shows what to add, never what can go
    return ("failure",) if search.settings.skillopt.failure_only else ("failure", "success")


async def _analyse(
    search: Search, state: State, skill: Skill, source: Source, rollouts: Sequence[Rollout]
) -> tuple[list[EditRecord], list[str]]:
    options = search.settings.skillopt
    rewrites = options.skill_update_mode == "full_rewrite_minibatch"
    aware = options.use_skill_aware_reflection and source == "failure"
    shapes = (AwarePatch, AwareRewrite) if aware else (Patch, Rewrite)
    reply = await search.optimizer.ask(
        "skillopt/analyst",
        shapes[rewrites],
        skill=skill,
        state=state,
        rollouts=rollouts,
        aim="shrink" if search.settings.objective == "shrink" else source,
        aware=aware,
        rewrites=rewrites,
        most_edits=options.learning_rate,
    )
    edits = []
    if isinstance(reply, Rewrite):
        edits = [reply.record(skill)]
    elif isinstance(reply, Patch):
        edits = [proposed.record() for proposed in reply.edits[: options.learning_rate]]
    for edit in edits:
        edit.evidence = tuple(r.task_id for r in rollouts if r.task_id in edit.evidence)
        edit.support_count, edit.source_type, edit.merge_level = len(edit.evidence) or 1, source, 0
    return edits, reply.reminders if isinstance(reply, Lapses) else []
