"""Strike running work with seeded faults. Exits with 1 if a promise of docs/faults.md breaks."""

import argparse
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import httpx

from benchmarks.chaos.audit import Audit, Watched
from benchmarks.chaos.cluster import WORKERS, Cluster, Fault, TeamCluster
from benchmarks.chaos.provider import Provider
from benchmarks.chaos.workload import CASES, Json
from tests.support.api import wait_until
from tests.support.model_server import ModelServer

CLUSTERS = {"sqlite": Cluster, "postgresql": TeamCluster}
LAST_START = 0.8  # of the way through the faults, so that they meet runs in every phase


class Experiment:
    def __init__(self, cluster: Cluster, provider: Provider, options: argparse.Namespace) -> None:
        self.cluster, self.provider, self.options = cluster, provider, options
        self.watched: list[Watched] = []
        self.struck: Counter[str] = Counter()  # while a run was going
        self._random = random.Random(options.seed)

    def run(self, provider_url: str) -> None:
        cases, api, faults = CASES[: self.options.runs], self.cluster.api, self._schedule()
        requests = [case.request(api, provider_url) for case in cases]
        wait_until(lambda: len(api.get("/workers")["workers"]) == WORKERS, 120)
        for done, fault in enumerate(faults):
            due = min(len(cases), 1 + int(len(cases) * (done + 1) / len(faults) / LAST_START))
            for index in range(len(self.watched), due):
                self.watched.append(Watched(cases[index], self._submit(requests[index])))
            time.sleep(self._random.uniform(0.5, 1.5) * self.options.gap)
            self.struck[fault.__name__] += self._look()
            fault()
            self._look(disrupted=fault in self.cluster.disruptions)
        self.provider.latency = 0
        deadline = time.monotonic() + self.options.patience
        while self._look() and time.monotonic() < deadline:
            time.sleep(0.5)

    def _schedule(self) -> list[Fault]:
        """Each kind once, and then any, with a killed worker the likeliest."""
        kinds, count = self.cluster.faults, self.options.faults
        more = self._random.choices([*kinds, self.cluster.kill_worker], k=count)
        return self._random.sample([*kinds, *more][:count], count)

    def _submit(self, request: Json) -> str:
        """Sent until it is answered, as a client does while the web process is away."""
        headers = {"Idempotency-Key": request["skill"]}
        send = partial(self.cluster.api.request, "POST", "/runs", json=request, headers=headers)
        return wait_until(partial(_started, send), 120)

    def _look(self, disrupted: bool = False) -> bool:
        with self.cluster.archive.session() as session:
            return sum(run.look(session, disrupted) for run in self.watched) > 0


def _started(send: Callable[[], httpx.Response]) -> str | None:
    try:
        response = send()
    except httpx.TransportError:
        return None
    return None if response.status_code == 503 else response.raise_for_status().json()["id"]


def report(experiment: Experiment, audits: Sequence[Audit]) -> None:
    print("| run | result | steps | claims | calls | paid again | at most | errors | billed |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    for audit in audits:
        run = audit.run
        cap = f" of {run.settings['max_usd']:g}" if run.settings["max_usd"] else ""
        result = run.verdict or run.status
        counts = (run.step, run.epoch, audit.billed, audit.paid_again, audit.in_flight, run.errors)
        cells = (audit.watched.case.name, result, *counts, f"${audit.billed_usd:.3f}{cap}")
        print(f"| {' | '.join(map(str, cells))} |")
    outcomes = sum(experiment.provider.outcomes.values(), Counter())
    for title, counted in (("Faults", experiment.struck), ("Requests", outcomes)):
        print(f"{title}: {', '.join(f'{n} {name}' for name, n in counted.most_common())}")


def problems_on(database: str, folder: Path, options: argparse.Namespace) -> list[str]:
    provider, began = Provider(options.seed, options.latency), time.monotonic()
    with ModelServer(provider) as server, ExitStack() as stack:
        experiment = Experiment(CLUSTERS[database](folder, options.seed, stack), provider, options)
        experiment.run(server.url)
        audits = [Audit(experiment.cluster.archive, run, provider) for run in experiment.watched]
        listed = experiment.cluster.api.get("/runs")["total"]
    print(f"\n{database}, seed {options.seed}, {time.monotonic() - began:.0f} s\n")
    report(experiment, audits)
    problems = [f"{a.watched.case.name} {problem}" for a in audits for problem in a.problems()]
    if listed != options.runs:
        problems.append(f"{options.runs} runs were sent, and {listed} exist")
    if idle := options.faults - experiment.struck.total():
        problems.append(f"{idle} faults found no run going. Raise --latency.")
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=CLUSTERS, nargs="+", default=list(CLUSTERS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, choices=range(1, len(CASES) + 1), default=len(CASES))
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--gap", type=float, default=3, help="mean seconds between faults")
    parser.add_argument("--latency", type=float, default=0.5, help="of a call, while they last")
    parser.add_argument("--patience", type=float, default=300, help="seconds after the last one")
    parser.add_argument("--keep", action="store_true", help="keep the logs of a pass too")
    options, failed = parser.parse_args(), False
    for database in options.database:
        folder = Path(tempfile.mkdtemp(prefix="chaos-"))
        problems = problems_on(database, folder, options)
        print("\n".join(f"BROKEN: {problem}" for problem in problems) or "Every check holds.")
        if problems or options.keep:
            print(f"The logs are in {folder}.")
        else:
            shutil.rmtree(folder)
        failed |= bool(problems)
    return int(failed)


sys.exit(main())
