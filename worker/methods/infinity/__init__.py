"""Skill∞: a meta-agent loads a meta-skill and follows it, with tools that keep the rules.

The outer loop is this same code, with a meta-skill as its skill and inner runs as its rollouts.
"""

from skillratchet.search_tree import Choice
from worker.engine.search import Search
from worker.engine.signals import BudgetSpent
from worker.methods.infinity.agent import MetaAgent
from worker.methods.infinity.iteration import Iteration
from worker.methods.infinity.record import record
from worker.methods.infinity.state import State

MOST_LAPSES = 2  # iterations in a row that the agent does not bring to a choice


async def optimize(search: Search) -> str:
    state = search.restore(State(seed=search.seed.hash))
    while not (reason := _why_stop(search, state)):
        iteration = Iteration(search, state)
        try:
            lapse = await MetaAgent(iteration).work()
        except BudgetSpent as spent:
            _close(iteration, str(spent))
            raise
        search.optimizer.tally.count(lapse)
        state.lapses = [*state.lapses, lapse] if lapse else []
        _close(iteration, f"The meta-agent made no choice: {lapse}.")
        search.commit(state)
    refused = len(state.refusals)
    return f"{reason} The tools refused {refused} of its calls." if refused else reason


def _why_stop(search: Search, state: State) -> str | None:
    options = search.settings.infinity
    last: Choice | None = state.choices[-1] if state.choices else None
    if last and last.stops:
        return f"The meta-agent stopped: {last.reason}"
    if len(state.lapses) >= MOST_LAPSES:
        return f"The meta-agent did not follow a procedure to its end: {state.lapses[-1]}."
    if state.spent >= options.max_candidates and not state.lapses:
        return f"The meta-agent used its budget of {options.max_candidates} candidates."
    if len(state.choices) >= options.max_iterations:
        return f"The meta-agent used its {options.max_iterations} iterations."
    return None


def _close(iteration: Iteration, why_no_choice: str) -> None:
    record(iteration, iteration.choice or iteration.choose_for_the_agent(why_no_choice))
