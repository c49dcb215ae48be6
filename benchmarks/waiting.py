"""How well the service uses a slow provider: python -m benchmarks.waiting [TABLE...]

The command line, a worker and the simulator each run as a process, and speak HTTP.
"""

import argparse
import csv
import json
import random
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import httpx

from benchmarks.gain import Point, cost_to_reach
from benchmarks.gepa_peer import VARIANTS
from benchmarks.simulation import simulate_gepa
from benchmarks.simulator.server import LATENCY_SPREAD, OPTIMIZER_SLOWNESS
from benchmarks.tables import mean_and_error, print_table
from tests.support.api import wait_until
from tests.support.service import Machine, worker_of

LATENCY, SLOTS, NARROW_SLOTS = 0.5, 64, 16
SEEDS, GEPA_BUDGET, OUR_BUDGETS = range(1, 21), 4000, (200, 290, 400)
AT_ONCE = 7  # of our runs, each with a simulator of its own, that share the service


class Simulator:
    def __init__(self, folder: Path, url: str) -> None:
        self.folder, self.url = folder, url

    def stats(self):
        with suppress(httpx.ConnectError):
            return httpx.get(f"{self.url}/stats", trust_env=False).json()

    def truth(self, text: str) -> float:
        return httpx.post(f"{self.url}/truth", content=text, trust_env=False).json()["score"]

    def start(self, api, tasks: Path, **settings):
        name = f"port{self.url.rpartition(':')[2]}"
        api.connect(f"{self.url}/v1", name, max_concurrency=SLOTS)
        return api.start(
            skill=api.upload_skill((self.folder / "case-codes/SKILL.md").read_bytes())["id"],
            dataset=api.upload_dataset(tasks.read_bytes())["id"],
            target=f"{name}:sim-target",
            optimizer=f"{name}:sim-optimizer",
            concurrency=SLOTS,
            **settings,
        )


@contextmanager
def simulator(seed=1, latency=LATENCY, slots=SLOTS):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder:
        options = {"seed": seed, "latency": latency, "slots": slots, "port": port, "export": folder}
        flags = [f"--{name}={value}" for name, value in options.items()]
        with subprocess.Popen([sys.executable, "-m", "benchmarks.simulator.server", *flags]) as run:
            try:
                served = Simulator(Path(folder), f"http://127.0.0.1:{port}")
                wait_until(served.stats)
                yield served
            finally:
                run.terminate()


@contextmanager
def service():
    with TemporaryDirectory() as folder, Machine(Path(folder), lease_seconds=15).serving() as api:
        wait_until(lambda: api.get("/workers")["workers"])
        yield api


def until(api, run, reached):
    while not reached(run := api.run(run)):
        assert run["status"] in ("queued", "running"), run
        time.sleep(0.5)
    return run


def evaluate(api, served: Simulator, size: int):
    """Seconds from the submission to the finished run, and the provider's counts."""
    with (served.folder / "tasks.csv").open() as file:
        rows = islice(cycle(list(csv.DictReader(file))), size)
        tasks = [
            {"input": f"{row['input']} ({n})", "expected": row["expected"], "split": "val"}
            for n, row in enumerate(rows)
        ]
    with (path := served.folder / "many.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, tasks[0])
        table.writeheader()
        table.writerows(tasks)
    run, began = served.start(api, path, kind="evaluate", split="val"), time.monotonic()
    run = until(api, run, lambda run: run["status"] == "finished")
    assert run["score"]["n"] == size, json.dumps(run)
    return time.monotonic() - began, served.stats()


def slots() -> None:
    rows = []
    with service() as api:
        for admitted, size in ((SLOTS, 5000), (NARROW_SLOTS, 1500)):
            with simulator(slots=admitted) as served:
                seconds, stats = evaluate(api, served, size)
            busy = stats["busy_seconds"] / seconds / admitted
            refused = stats["refused"] / (size + stats["refused"])
            rows.append([admitted, f"{size:,}", f"{seconds:.1f}", f"{busy:.1%}", f"{refused:.1%}"])
    print_table(["the provider admits", "tasks", "seconds", "its slots busy", "refused"], rows)


def memory() -> None:
    rows = []
    for size in (10_000, 100_000):
        with service() as api, simulator(latency=0) as served:
            seconds, _ = evaluate(api, served, size)
            status = Path(f"/proc/{worker_of(api.process)}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
        rows.append([f"{size:,}", f"{seconds:.0f}", f"{peak:.0f}"])
    print_table(["rollouts", "seconds", "the worker's peak, MB"], rows)


def _gepa(variant: str, seed: int) -> Point:
    """In process, which spares it HTTP, with the simulator's own delays."""
    delays, began = random.Random(seed), time.monotonic()

    def wait(optimizer: bool) -> None:
        slowness = OPTIMIZER_SLOWNESS if optimizer else 1
        time.sleep(LATENCY * delays.lognormvariate(0, LATENCY_SPREAD) * slowness)

    score = simulate_gepa("typical", seed, variant, GEPA_BUDGET, wait, SLOTS).score
    return Point(score, time.monotonic() - began)


def _ours(api, budget: int, seed: int) -> Point:
    """Until the final test begins, as GEPA makes none."""
    with simulator(seed) as served:
        run = served.start(api, served.folder / "tasks.csv", max_rollouts=budget, seed=seed)
        began = time.monotonic()
        run = until(api, run, lambda run: run["progress"]["activity"] == "Final test")
        seconds = time.monotonic() - began
        api.request("POST", f"/runs/{run['id']}/cancel")
        best = api.get(f"/versions/{run['best_version']}")
        return Point(served.truth(json.dumps(best)), seconds)


def race() -> None:
    with ThreadPoolExecutor(len(VARIANTS) * len(SEEDS)) as pool:
        peers = {who: pool.map(_gepa, [who] * len(SEEDS), SEEDS) for who in VARIANTS}
        with service() as api, ThreadPoolExecutor(AT_ONCE) as own:
            ours = {
                cap: own.map(lambda s, cap=cap: _ours(api, cap, s), SEEDS) for cap in OUR_BUDGETS
            }
            rows = {f"`ratchet`, {cap} rollouts": list(points) for cap, points in ours.items()}
        ladder = [_mean(points) for points in rows.values()]
        rows |= {who: list(points) for who, points in peers.items()}

    def row(who: str, points: list[Point]):
        scores, seconds = zip(*points, strict=True)
        score, wall = _mean(points)
        share = f"1/{wall / cost_to_reach(ladder, score):.1f}" if who in VARIANTS else ""
        return [who, mean_and_error(scores), mean_and_error(seconds, 0), share]

    header = ["", "true score", "seconds", "`ratchet`'s time to match"]
    print_table(header, (row(who, points) for who, points in rows.items()))


def _mean(points: list[Point]) -> Point:
    return Point(*map(fmean, zip(*points, strict=True)))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (slots, race, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"Of {', '.join(tables)}. Default: all.")
    for name in parser.parse_args().tables or tables:
        tables[name]()
