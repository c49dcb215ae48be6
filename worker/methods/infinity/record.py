"""Ending an iteration: the choice takes effect, and the step says all that happened."""

from skillratchet.gates.decision import Condition, Decision, Outcome
from skillratchet.search_tree import SEED, Choice, Node, Refusal
from skillratchet.skills import Fate
from worker.methods.gate import FATES
from worker.methods.infinity.iteration import Iteration
from worker.methods.reviewer import as_condition
from worker.prompts import clip

NOTED_CHARACTERS = 600


def record(iteration: Iteration, choice: Choice) -> None:
    search, state, touched = iteration.search, iteration.state, dict(iteration.touched)
    if choice.chosen not in (SEED, state.parent):
        touched[choice.chosen] = state.nodes[choice.chosen]
    for name in state.nodes:  # in a fixed order, whichever was measured first
        if name in touched:
            _record_node(iteration, touched[name], choice)
    _record_refusals(iteration)
    verb = "Stopped with" if choice.stops else "Went on from"
    search.step.summary = f"{verb} {choice.chosen}. {choice.reason}"
    search.note(Choice.STAGE, search.step.summary, choice.model_dump(mode="json"))
    state.choices.append(choice)
    # The agent may explore from a weaker version, but the run's best never falls.
    against_best = state.pairs(
        state.name_of(search.best.hash) or SEED, choice.chosen, search.settings
    )
    if against_best and against_best.difference >= 0:
        search.best = iteration.measuring.skill(choice.chosen)


def _record_node(iteration: Iteration, node: Node, choice: Choice) -> None:
    search, skill = iteration.search, iteration.measuring.skill
    decision = _decision(node, choice)
    pairs = iteration.state.pairs(node.parent, node.name, search.settings)
    summary = f"{node.name}: {node.proposal.change}"
    search.record(decision, skill(node.parent), skill(node.name), summary, pairs)
    search.note(Node.STAGE, summary, node.model_dump(mode="json"))
    for edit in search.step.edits:
        if edit.candidate == node.version and edit.fate == Fate.applied:
            edit.fate = FATES[decision.outcome] if node.evaluation or node.review else "untested"


def _decision(node: Node, choice: Choice) -> Decision:
    evaluation, prediction = node.evaluation, node.prediction
    outcome: Outcome
    if node.name == choice.chosen:
        outcome, reason = "accept", f"{node.name} was chosen. {choice.reason}"
    else:
        outcome, reason = "reject", f"{node.name} {node.obstacle or 'was passed over.'}"
    conditions = [as_condition(node.review, "There was none.")]
    if prediction:
        name = "Its prediction, which does not block"
        conditions.append(Condition(name=name, passed=prediction.held, detail=prediction.detail))
    return Decision(
        gate="meta-agent",
        outcome=outcome,
        reason=reason,
        split="val",
        comparison=evaluation.comparison if evaluation else None,
        conditions=conditions + (evaluation.guards if evaluation else []),
    )


def _record_refusals(iteration: Iteration) -> None:
    search, number = iteration.search, iteration.search.step.number
    refusals = [refusal for refusal in iteration.state.refusals if refusal.step == number]
    said = [f"{refusal.tool}: {refusal.reason}" for refusal in refusals]
    for refusal, summary in zip(refusals, said, strict=True):
        search.note(Refusal.STAGE, summary, refusal.model_dump(mode="json"))
    if refusals:
        reasons = clip(" ".join(dict.fromkeys(said)), NOTED_CHARACTERS)
        search.findings.append(f"In step {number} the tools refused the meta-agent. {reasons}")
