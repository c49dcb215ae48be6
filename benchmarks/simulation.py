"""Run a method against the simulator: the real engine and archive, without HTTP or Celery.

python -m benchmarks.simulation --scenario typical --seeds 20 --settings '{"max_rollouts": 800}'
"""

import argparse
import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import sqrt
from pathlib import Path
from statistics import fmean, stdev
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from benchmarks.simulator.provider import OPTIMIZER_CALL_COST, Provider
from benchmarks.simulator.server import export
from benchmarks.simulator.world import SCENARIOS, World
from skillratchet import submission
from skillratchet.archive import Archive, Scope, accounts, datasets, leases, runs, skills
from skillratchet.archive.migrate import migrate
from skillratchet.archive.scope import Window
from skillratchet.config import Config
from skillratchet.datasets import Dataset, read_dataset
from skillratchet.settings.run import RunSettings
from skillratchet.skills import read_skill
from worker.engine import roles
from worker.engine.turns import Turn
from worker.models import Endpoint, Reply, Request

EVERYTHING = Window(limit=10**6)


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
    """Without `verdict` the final test gets one task, since the true score needs none."""
    provider = Provider(World(SCENARIOS[scenario], seed))
    with TemporaryDirectory() as folder, simulated_models(provider):
        archive = Archive(Config(home=Path(folder), database_url=None, broker_url=None))
        migrate(archive)
        export(provider.world, Path(folder))
        with archive.session(write=True) as session:
            scope = accounts.default_project(session)
            run_id = _submit(scope, Path(folder), {"seed": seed} | settings, verdict)
            lease = leases.claim(session, ["runs"], 3600)
        assert lease
        Turn(archive, lease, threading.Event()).take()
        with archive.scope(scope.project_id) as scope:
            result = _result(scope, run_id, provider)
        archive.engine.dispose()
    return result


def mean_and_error(values: Sequence[float], digits: int = 3) -> str:
    error = stdev(values) / sqrt(len(values)) if len(values) > 1 else 0
    return f"{fmean(values):.{digits}f} ± {error:.{digits}f}"


def _submit(scope: Scope, folder: Path, settings: dict[str, Any], verdict: bool) -> str:
    tasks = read_dataset(folder / "tasks.csv").tasks
    test = [task for task in tasks if task.split == "test"]
    kept = [task for task in tasks if task.split != "test"] + (test if verdict else test[:1])
    request = RunSettings(
        skill=skills.upload(scope, read_skill(folder / "case-codes")).id,
        dataset=datasets.store(scope, "tasks.csv", Dataset(kept)).id,
        target="local:sim-target",
        optimizer="local:sim-optimizer",
        **settings,
    )
    return submission.submit(scope, request, "benchmark").id


def _result(scope: Scope, run_id: str, provider: Provider) -> Result:
    world, run = provider.world, runs.get(scope, run_id)
    assert run.status == "finished", run.stop_reason

    def truth(version: str) -> float:
        return world.true_score(world.read(skills.load(scope, version).text))

    steps = runs.steps(scope, run, EVERYTHING).items
    asked = [call.step for call in runs.calls(scope, run, EVERYTHING, role="optimizer").items]
    costs = [s.rollouts + OPTIMIZER_CALL_COST * sum(a <= s.number for a in asked) for s in steps]
    decisions = [decision for step in steps for decision in step.decisions if decision.accepted]
    return Result(
        seed_score=world.true_score(()),
        ceiling=world.ceiling(),
        score=truth(run.best_version),
        cost=provider.cost,
        curve=[(cost, truth(step.best_version)) for cost, step in zip(costs, steps, strict=True)],
        accepted=[truth(d.candidate) - truth(d.parent) for d in decisions],
        verdict=run.verdict,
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
