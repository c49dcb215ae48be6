"""Update: the selected edits become a candidate, and each is given its fate."""

from collections import Counter
from collections.abc import Sequence

from skillratchet.datasets import Task
from skillratchet.records import EditRecord
from skillratchet.skills import Fate, Skill
from skillratchet.skills.splicing import already_holds
from worker.engine.search import Search
from worker.methods.guards import Guards
from worker.methods.skillopt.reflect import Rewrite
from worker.methods.skillopt.regions import APPENDIX, PROTECTED, inside, with_body, with_region
from worker.methods.skillopt.state import State

MOST_REMINDERS = 4  # in one step


async def update(
    search: Search,
    state: State,
    guards: Guards,
    skill: Skill,
    edits: list[EditRecord],
    reminders: Sequence[str],
    shown: Sequence[Task],
) -> Skill:
    mode = search.settings.skillopt.skill_update_mode
    if mode == "patch":
        skill = guards.apply_all(skill, edits, shown, PROTECTED)
    else:
        if mode == "rewrite_from_suggestions" and edits:
            edits = await _rewrite_from(search, state, skill, edits)
        for edit in edits:
            skill = _rewritten(guards, skill, edit, shown)
    lines = dict.fromkeys(" ".join(text.split()) for text in reminders if text.strip())
    for line in list(lines)[:MOST_REMINDERS]:
        reason = "A reminder of a rule that was not followed."
        reminder = EditRecord(op="append", content=line, reason=reason, source_type="failure")
        search.step.edits.append(reminder)
        skill = _reminded(guards, skill, reminder, shown)
    fates = Counter(str(edit.fate) for edit in search.step.edits)
    search.note("Update", f"{fates[Fate.applied]} edits were applied.", dict(fates))
    return skill


def admitted(
    guards: Guards, skill: Skill, edited: Skill | None, edit: EditRecord, shown: Sequence[Task]
) -> Skill:
    """The result of rewriting a body or a region, if the guards allow it."""
    if edited is None or edited == skill:
        edit.fate = Fate.protected if edited is None else Fate.no_change
        return skill
    return guards.admit(skill, edited, edit, shown) or skill


async def _rewrite_from(
    search: Search, state: State, skill: Skill, suggestions: list[EditRecord]
) -> list[EditRecord]:
    rewrite = await search.optimizer.ask(
        "skillopt/rewrite", Rewrite, skill=skill, state=state, edits=suggestions
    )
    for suggestion in suggestions:
        suggestion.fate = "suggested"
    edits = [rewrite.record(skill)] if rewrite else []
    search.step.edits += edits
    return edits


def _rewritten(guards: Guards, skill: Skill, edit: EditRecord, shown: Sequence[Task]) -> Skill:
    if edit.content in ("", edit.target):
        edit.fate = Fate.no_change if edit.content else Fate.invalid
        return skill
    return admitted(guards, skill, with_body(skill, edit.content), edit, shown)


def _reminded(guards: Guards, skill: Skill, edit: EditRecord, shown: Sequence[Task]) -> Skill:
    appendix = inside(skill, APPENDIX)
    if already_holds(appendix, edit.content):
        edit.fate = Fate.duplicate
        return skill
    edited = with_region(skill, APPENDIX, f"{appendix}\n- {edit.content}")
    return admitted(guards, skill, edited, edit, shown)
