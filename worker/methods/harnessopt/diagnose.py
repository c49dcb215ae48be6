"""Whose fault each failure is, and the brief that round 0 draws from those of the harness."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from skillratchet.datasets import Task
from skillratchet.records import Brief, BriefDecision
from worker.engine.optimizer import MAX_TOKENS
from worker.engine.results import Rollout
from worker.engine.search import Search
from worker.engine.signals import gather
from worker.methods.guards import open_files
from worker.methods.harnessopt.state import Attribution, State
from worker.prompts import clip

FAILURES_A_CALL = 8
MOST_DECISIONS = 3
NOTED_FAILURES, NOTED_CHARACTERS = 10, 200


class Attributions(BaseModel):
    failures: list[Attribution]


class ProposedBrief(BaseModel):
    decisions: list[BriefDecision]


@dataclass(frozen=True)
class Blamed:
    """A failure of the harness."""

    rollout: Rollout
    cause: str


def setting(search: Search) -> dict[str, object]:
    """What every prompt shows: the harness's code, what of it may change, and the frozen skill."""
    assert search.settings.harness and search.settings.harness.frozen_skill
    return {
        "files": {p: text for p, text in open_files(search.best).items() if p.endswith(".py")},
        "skill": search.version(search.settings.harness.frozen_skill),
        "options": search.settings.harnessopt,
    }


async def attribute(search: Search, state: State, tasks: Sequence[Task]) -> list[Blamed]:
    """Run the tasks and return the harness's failures. The skill's go to the run's notes."""
    if state.attributed != search.best.hash:
        state.attributed, state.attributions = search.best.hash, {}
    rollouts = await search.roll_out([search.best], tasks)
    failed = [rollout for rollout in rollouts if not rollout.passed]
    new = [rollout for rollout in failed if rollout.task_id not in state.attributions]
    groups = (new[at : at + FAILURES_A_CALL] for at in range(0, len(new), FAILURES_A_CALL))
    for answers in await gather(_ask(search, group) for group in groups):
        state.attributions |= answers
    known = [(r, state.attributions[r.task_id]) for r in failed if r.task_id in state.attributions]
    blamed = [Blamed(rollout, found.cause) for rollout, found in known if found.fault == "harness"]
    search.note(
        "Attribution",
        f"{len(failed)} of {len(rollouts)} train tasks failed: {len(blamed)} by the harness, "
        f"{len(known) - len(blamed)} by the skill, and {len(failed) - len(known)} unexplained.",
        [found.model_dump() for _, found in known],
    )
    for rollout in rollouts:
        state.for_the_skill.pop(rollout.task_id, None)
    state.for_the_skill |= {a.task: a.cause for _, a in known if a.fault == "skill"}
    search.findings[:] = _for_a_skill_run(state.for_the_skill)
    return blamed


async def write_brief(
    search: Search, failures: Sequence[Blamed], declined: Sequence[Brief]
) -> list[BriefDecision]:
    """A decision stands only on failures of the harness."""
    shown = {"failures": failures, "declined": declined, "most": MOST_DECISIONS} | setting(search)
    brief = await search.optimizer.ask("harnessopt/brief", ProposedBrief, MAX_TOKENS, **shown)
    ids = {failure.rollout.task_id for failure in failures}
    decisions = [
        decision.model_copy(update={"evidence": cited})
        for decision in (brief.decisions if brief else ())
        if (cited := [id for id in decision.evidence if id in ids])
    ][:MOST_DECISIONS]
    summary = f"Decisions that cite a failure of the harness: {len(decisions)}."
    search.note("Brief", summary, [decision.model_dump() for decision in decisions])
    return decisions


async def _ask(search: Search, failed: Sequence[Rollout]) -> dict[str, Attribution]:
    shown = {"rollouts": failed} | setting(search)
    answer = await search.optimizer.ask("harnessopt/attribute", Attributions, MAX_TOKENS, **shown)
    ids = {rollout.task_id for rollout in failed}
    return {each.task: each for each in (answer.failures if answer else ()) if each.task in ids}


def _for_a_skill_run(causes: dict[str, str]) -> list[str]:
    notes = [
        f"For a skill run: task {task} fails by the skill. {clip(cause, NOTED_CHARACTERS)}"
        for task, cause in list(causes.items())[:NOTED_FAILURES]
    ]
    if more := len(causes) - len(notes):
        notes.append(f"For a skill run: {more} more, which the steps list under Attribution.")
    return notes
