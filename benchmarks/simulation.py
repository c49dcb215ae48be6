"""Run a method against the simulator: the real engine and archive, without HTTP or Celery.

python -m benchmarks.simulation --scenario typical --seeds 20 --settings '{"max_rollouts": 800}'
"""

import argparse
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.engine import EVERYTHING, ended_run
from benchmarks.in_memory import MemorySearch
from benchmarks.simulator.provider import OPTIMIZER_CALL_COST, Provider
from benchmarks.simulator.server import SEED_FILE, export
from benchmarks.simulator.world import SCENARIOS, SEED_SKILL, Task, World
from benchmarks.tables import mean_and_error
from skillratchet.archive import Scope, runs, skills
from skillratchet.datasets import read_dataset
from skillratchet.records import StepRecord
from skillratchet.settings.run import RunSettings
from skillratchet.skills import SKILL_MD, Skill, SkillFile
from worker.engine import roles
from worker.models import Endpoint, Reply, Request

SEED = Skill({SKILL_MD: SkillFile(SEED_FILE.encode())})


@dataclass(frozen=True)
class Result:
    seed_score: float
    ceiling: float
    score: float  # the true score of the skill that the run returned
    cost: int
    curve: list[tuple[int, float]]  # the cost and the best version's true score after each step
    accepted: list[float]  # the true change that each accepted candidate made
    verdict: str | None
    leaks: int  # held-out tasks shown to the optimizer, and test calls during the search

    def score_at(self, cost: float) -> float:
        return [self.seed_score, *(score for spent, score in self.curve if spent <= cost)][-1]


@contextmanager
def simulated_models(provider: Provider) -> Iterator[None]:
    class SimulatedModel:
        def __init__(self, endpoint: Endpoint, *_: object) -> None:
            self.name = endpoint.model

        async def ready(self) -> None: ...

        async def aclose(self) -> None: ...

        async def complete(self, request: Request, *_: object) -> Reply:
            prompt = "\n".join(message.content for message in request.messages)
            if self.name == "sim-target":
                return Reply(text=provider.target(prompt))
            return Reply(text=provider.optimizer(prompt, request.json_schema))

    with patch.object(roles, "Model", SimulatedModel):
        yield


def simulate(scenario: str, seed: int, settings: dict[str, Any], verdict: bool = False) -> Result:
    provider = Provider(World(SCENARIOS[scenario], seed))
    with TemporaryDirectory() as folder:
        export(provider.world, Path(folder))
        tasks = read_dataset(Path(folder) / "tasks.csv").tasks
    models = {"target": "local:sim-target", "optimizer": "local:sim-optimizer"}
    settings = models | {"seed": seed} | settings
    with simulated_models(provider), ended_run(SEED, tasks, settings, verdict) as (scope, run_id):
        return _result(scope, run_id, provider)


def simulate_in_memory(scenario: str, seed: int, max_rollouts: int, verdict: bool) -> Result:
    """What `simulate` gives for `ratchet`, in a fraction of the time."""
    provider = Provider(World(SCENARIOS[scenario], seed))
    names = {"skill": "-", "dataset": "-", "target": "local:sim-target"}
    settings = RunSettings(**names, seed=seed, max_rollouts=max_rollouts, metric="hard")
    search = MemorySearch(provider, SEED, settings)
    search.optimize()
    found = search.verdict() if verdict else None
    return _scored(provider, search.versions.__getitem__, search.best.hash, search.steps, found)


def simulate_gepa(
    scenario: str,
    seed: int,
    variant: str,
    budget: int,
    wait: Callable[[bool], None] = lambda optimizer: None,
    slots: int = 1,
) -> Result:
    """GEPA stops after the iteration that reaches the budget."""
    from benchmarks.gepa_peer import VARIANTS, Graded, Peer

    provider = Provider(world := World(SCENARIOS[scenario], seed))
    truth = cache(lambda text: world.true_score(world.read(text)))
    curve = []

    def roll_out(skill: str, task: Task) -> Graded:
        wait(False)
        output = provider.target(f"{skill}\n{task.question}")
        return Graded(
            task.question, output, float(output == task.answer), f"Expected {task.answer}."
        )

    def reflect(prompt: str) -> str:
        wait(True)
        return provider.optimizer(prompt)

    class Watcher:
        def on_valset_evaluated(self, event: Any) -> None:
            if event["is_best_program"]:
                curve.append((provider.cost, truth(event["candidate"]["skill"])))

    best = Peer(roll_out, reflect, slots).optimize(
        SEED_SKILL,
        world.split("train"),
        world.split("val"),
        seed=seed,
        stop_callbacks=lambda _: provider.cost >= budget,
        callbacks=[Watcher()],
        **VARIANTS[variant],
    )
    return Result(truth(""), world.ceiling(), truth(best), provider.cost, curve, [], None, 0)


def _result(scope: Scope, run_id: str, provider: Provider) -> Result:
    run = runs.get(scope, run_id)
    assert run.status == "finished", run.stop_reason
    asked = [call.step for call in runs.calls(scope, run, EVERYTHING, role="optimizer").items]
    steps = [
        (step.rollouts + OPTIMIZER_CALL_COST * sum(a <= step.number for a in asked), step)
        for step in runs.steps(scope, run, EVERYTHING).items
    ]
    return _scored(provider, partial(skills.load, scope), run.best_version, steps, run.verdict)


def _scored(
    provider: Provider,
    load: Callable[[str], Skill],
    best: str,
    steps: list[tuple[int, StepRecord]],
    verdict: str | None,
) -> Result:
    world = provider.world
    truth = cache(lambda version: world.true_score(world.read(load(version).text)))
    accepted = [decision for _, step in steps for decision in step.decisions if decision.accepted]
    return Result(
        seed_score=world.true_score(()),
        ceiling=world.ceiling(),
        score=truth(best),
        cost=provider.cost,
        curve=[(cost, truth(step.best_version)) for cost, step in steps],
        accepted=[truth(each.candidate) - truth(each.parent) for each in accepted],
        verdict=verdict,
        leaks=len(provider.held_out_shown) + provider.test_calls_during_search,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenario", choices=SCENARIOS, default="typical")
    parser.add_argument("--seeds", type=int, default=20, help="Runs seeds 1 to this.")
    parser.add_argument("--settings", type=json.loads, default={}, help="RUN.yaml, as JSON.")
    options = parser.parse_args()
    results = [simulate(options.scenario, s, options.settings) for s in range(1, options.seeds + 1)]
    print(f"seed skill  {mean_and_error([r.seed_score for r in results])}")
    print(f"true score  {mean_and_error([r.score for r in results])}")
    print(f"cost        {mean_and_error([r.cost for r in results], 0)}")
    print(f"leaks       {sum(r.leaks for r in results)}")


if __name__ == "__main__":
    main()
