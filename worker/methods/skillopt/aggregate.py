"""Aggregate: patches are merged as a tree, each level side by side."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from skillratchet.batches import chunks
from skillratchet.records import EditRecord
from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.engine.signals import gather
from worker.methods.proposals import ProposedEdit, in_brief
from worker.methods.skillopt.reflect import Rewrite, Source
from worker.methods.skillopt.state import State

Edits = list[EditRecord]


class MergedEdit(ProposedEdit):
    support_count: int = Field(1, description="The sum over the edits that it stands for.")
    source_type: Source = "failure"


class Merged(BaseModel):
    edits: list[MergedEdit]


async def aggregate(search: Search, state: State, skill: Skill, patches: list[Edits]) -> Edits:
    """One pool, with the edits that answer failures first."""
    level, proposed = 0, sum(map(len, patches))
    while len(patches) > 1:
        level += 1
        groups = chunks(patches, search.settings.skillopt.merge_batch_size)
        patches = await gather(_merge(search, state, skill, group, level) for group in groups)
    pool = sorted(patches[0] if patches else [], key=lambda edit: edit.source_type != "failure")
    summary = f"{proposed} edits became {len(pool)}, in {level} levels of merging."
    search.note("Aggregate", summary, [in_brief(edit) for edit in pool])
    return pool


async def _merge(
    search: Search, state: State, skill: Skill, group: Sequence[Edits], level: int
) -> Edits:
    edits = [edit for patch in group for edit in patch]
    if len(group) == 1 or not edits:
        return edits
    if search.settings.skillopt.skill_update_mode == "full_rewrite_minibatch":
        rewrite = await search.optimizer.ask(
            "skillopt/merge_rewrites", Rewrite, skill=skill, state=state, edits=edits
        )
        if rewrite is None:
            return edits[:1]  # whole texts cannot be concatenated
        return [_merged(rewrite.record(skill), len(edits), "failure", edits, level)]
    merged = await search.optimizer.ask(
        "skillopt/merge", Merged, skill=skill, state=state, edits=edits
    )
    if merged is None:
        return edits
    return [_merged(e.record(), e.support_count, e.source_type, edits, level) for e in merged.edits]


def _merged(edit: EditRecord, support: int, source: Source, parts: Edits, level: int) -> EditRecord:
    """A merged edit can claim no more than its parts had."""
    cited = {task for part in parts for task in part.evidence}
    sources = {part.source_type for part in parts}
    edit.evidence = tuple(task for task in dict.fromkeys(edit.evidence) if task in cited)
    edit.support_count = max(1, min(support, sum(part.support_count or 1 for part in parts)))
    edit.source_type, edit.merge_level = source if source in sources else sources.pop(), level
    return edit
