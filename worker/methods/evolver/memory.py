"""Review: five signals from recent history, and the strategy that they call for."""

from collections.abc import Sequence

from pydantic import BaseModel

from skillratchet.records import Experiment
from skillratchet.settings.methods import Layer
from worker.engine.results import Rollout
from worker.engine.search import Search

RECENT = 20  # iterations that are remembered
PERSISTENT = 3  # reviews in a row that found a task failing
STUCK = 3  # iterations in a row without a keep


class State(BaseModel):
    current: str
    layers: list[Layer] = []  # that are not spent, the present one first
    history: list[Experiment] = []
    misses: int = 0  # iterations in this layer since the last keep
    failing_for: dict[str, int] = {}  # reviews, by task id
    tries: dict[str, int] = {}  # changes that cited a task and left it failing
    doubtful: list[str] = []
    stop_reason: str = ""

    def log(self, experiment: Experiment) -> None:
        self.history = [*self.history, experiment][-RECENT:]

    def count_tries(self, experiment: Experiment, after: Sequence[Rollout], most: int) -> None:
        passed = {rollout.task_id for rollout in after if rollout.passed}
        failed = {rollout.task_id for rollout in after} - passed
        self.tries = {task: tries for task, tries in self.tries.items() if task not in passed}
        for task in (task for task in experiment.evidence if task in failed):
            self.tries[task] = self.tries.get(task, 0) + 1
        self.doubtful = [task for task, tries in self.tries.items() if tries >= most]


class Signals(BaseModel):
    worked: list[str]
    failed: list[str]
    persistent: list[str]
    fragile: list[str]
    stuck: bool


def review(search: Search, state: State, rollouts: Sequence[Rollout]) -> Signals:
    failing = dict.fromkeys(rollout.task_id for rollout in rollouts if not rollout.passed)
    state.failing_for = {task: state.failing_for.get(task, 0) + 1 for task in failing}
    wavering = {r.task_id for r in rollouts if r.passed and r.task_id in failing}  # across repeats
    signals = Signals(
        worked=[each.description for each in state.history if each.status == "keep"],
        failed=[
            f"{each.description} ({each.reason})"
            for each in state.history
            if each.status in ("discard", "revert")
        ],
        persistent=[
            task
            for task, reviews in state.failing_for.items()
            if reviews >= PERSISTENT and task not in state.doubtful
        ],
        fragile=sorted(wavering.union(*(each.broken for each in state.history))),
        stuck=state.misses >= STUCK,
    )
    summary = (
        f"{len(signals.worked)} changes worked and {len(signals.failed)} failed; "
        f"{len(signals.persistent)} tasks keep failing and {len(signals.fragile)} are fragile."
    )
    search.note("Review", summary + " It is stuck." * signals.stuck, signals.model_dump())
    return signals


def choose_strategy(
    search: Search, state: State, rollouts: Sequence[Rollout], signals: Signals
) -> str:
    """The first that applies and has not missed since the last keep."""
    if search.settings.objective == "shrink":
        return "simplify"
    if state.misses >= search.settings.evolver.radical_after:
        return "go radical"
    by_priority = {
        "fix crashes": any(rollout.outcome.failure for rollout in rollouts),
        "reuse what worked": state.history[-1].status == "keep",
        "attack persistent failures": bool(signals.persistent),
        "explore": True,
        "simplify": True,
    }
    missed = {each.strategy for each in state.history[::-1][: state.misses]}
    untried = (name for name, applies in by_priority.items() if applies and name not in missed)
    return next(untried, "explore")
