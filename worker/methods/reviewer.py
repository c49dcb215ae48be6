"""The independent reviewer. It has a fresh context, and never sees the proposer's conversation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from skillratchet.gates.decision import Condition, Decision
from skillratchet.records import EditRecord
from skillratchet.search_tree import Review
from skillratchet.skills import Skill, unified_diff
from worker.engine.results import Rollout
from worker.engine.search import Search

UNANSWERED = "The reviewer gave no usable answer."


class Opinion(BaseModel):
    reason: str
    verdict: Literal["approve", "fix", "reject"]


class OpinionOnProcedure(Opinion):
    duties_lost: list[Literal["diagnose", "propose", "evaluate", "review", "choose"]]


@dataclass(frozen=True)
class Case:
    """All that the reviewer is shown."""

    parent: Skill
    candidate: Skill
    proposal: Sequence[str]
    evidence: str
    rollouts: Sequence[Rollout] = ()  # the candidate's, on train
    asked_before: str | None = None  # the fix that this candidate is meant to be


async def review(search: Search, case: Case) -> Review | None:
    """None if the reviewer gave no usable answer."""
    if fault := _plain_fault(case):
        return Review(verdict="reject", reason=fault)
    outer, diff = search.settings.is_outer, unified_diff(case.parent, case.candidate)
    shape = OpinionOnProcedure if outer else Opinion
    opinion = await search.optimizer.ask("review", shape, case=case, diff=diff, outer=outer)
    if opinion is None:
        return None
    verdict, reason = opinion.verdict, opinion.reason
    if isinstance(opinion, OpinionOnProcedure) and opinion.duties_lost:
        verdict = "reject" if verdict == "approve" else verdict
        reason = f"It drops core duties ({', '.join(opinion.duties_lost)}). {reason}"
    if verdict == "fix" and case.asked_before is not None:
        verdict, reason = "reject", f"One fix was not enough. {reason}"
    return Review(verdict=verdict, reason=reason)


async def second_opinion(
    search: Search, decision: Decision, parent: Skill, candidate: Skill, edits: Sequence[EditRecord]
) -> Decision:
    """With `review`, a gate's acceptance stands only if the reviewer approves."""
    if not (search.settings.review and decision.accepted):
        return decision
    reasons = list(dict.fromkeys(edit.reason for edit in edits if edit.reason))
    condition = as_condition(
        await review(search, Case(parent, candidate, reasons, decision.reason))
    )
    overturned = {} if condition.passed else {"outcome": "reject", "reason": condition.detail}
    conditions = [*decision.conditions, condition]
    return decision.model_copy(update={"conditions": conditions, **overturned})


def as_condition(found: Review | None, missing: str = UNANSWERED) -> Condition:
    passed = found is not None and found.verdict == "approve"
    detail = f"{found.verdict.capitalize()}: {found.reason}" if found else missing
    return Condition(name="Independent review", passed=passed, detail=detail)


def _plain_fault(case: Case) -> str | None:
    """What takes no model to see."""
    if _words(case.parent) == _words(case.candidate):
        return "It changes nothing but spacing."
    wanted = [each for each in case.rollouts if each.task.should_trigger is not False]
    if wanted and all(each.outcome.skill_loaded is False for each in wanted):
        return f"It was never activated: none of {len(wanted)} rollouts loaded it."
    return None


def _words(skill: Skill) -> dict[str, object]:
    """In code, spacing can be the whole point."""
    return {
        path: file.content.split() if path.endswith(".md") else file
        for path, file in skill.files.items()
    }
