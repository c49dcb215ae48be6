"""Gain for cost on the simulator: `ratchet` at several budgets, against GEPA and SkillOpt.

python -m benchmarks.gain [--seeds 20] [--first-seed 1] [--results FOLDER] [--plot FILE.svg]

Finished runs are kept in the folder. Empty it after changing the method.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from functools import partial
from itertools import pairwise
from math import inf
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

from benchmarks.gepa_peer import VARIANTS
from benchmarks.simulation import Result, simulate_gepa, simulate_in_memory
from benchmarks.tables import mean_and_error, print_table, remembered

PEER_BUDGET = dict.fromkeys(("typical", "noisy", "greedy", "diffuse", "careless"), 4000) | {
    "tiny": 600,
    "small": 1000,
    "large": 16_000,
}
# SkillOpt bdfdc30 with its SearchQA settings, as measured over HTTP on seeds 1 to 20.
SKILLOPT = {
    "typical": (0.709, 4850),
    "tiny": (0.733, 470),
    "small": (0.719, 830),
    "noisy": (0.731, 4860),
    "greedy": (0.731, 4860),
    "diffuse": (0.738, 4800),
}
# Where GEPA tuned did better with the adapter that came with the simulator, that is the bar.
GEPA_AT_BEST = {"typical": 0.747, "noisy": 0.782, "greedy": 0.754}
FULL_BUDGET = ("typical", "noisy", "large")
ROLLOUT_SHARE = 0.8  # of a cost; optimizer calls make up the rest
SHARES = (1 / 22, 1 / 16, 1 / 11, 1 / 8, 1 / 5.6, 1 / 4, 1 / 2.8, 1 / 2, 1)  # of the peer's cost
FIRST_SHARE = {"tiny": 1 / 4, "small": 1 / 8, "large": 1 / 22}
SOLVED_RUNS, SOLVED_CAP, LARGE_LOSS = 100, 1500, 0.01  # that cap is the default for its size


class Point(NamedTuple):
    score: float
    cost: float

    @classmethod
    def of(cls, results: list[Result]) -> "Point":
        return cls(fmean(r.score for r in results), fmean(r.cost for r in results))


def _one_run(folder: Path, scenario: str, who: str, budget: int, seed: int) -> Result:
    def work() -> dict:
        if who in VARIANTS:
            return asdict(simulate_gepa(scenario, seed, who, budget))
        return asdict(simulate_in_memory(scenario, seed, budget, verdict=scenario == "solved"))

    return Result(**remembered(folder, f"{who} {scenario} {budget} {seed}", work))


class Bench:
    def __init__(self, pool: ProcessPoolExecutor, folder: Path, seeds: range) -> None:
        self._pool, self._folder, self._seeds = pool, folder, seeds

    def runs(self, scenario: str, who: str, budget: int, seeds=None) -> list[Result]:
        one = partial(_one_run, self._folder, scenario, who, budget)
        return list(self._pool.map(one, seeds or self._seeds))

    def peers(self, scenario: str) -> dict[str, list[Result]]:
        return {who: self.runs(scenario, who, PEER_BUDGET[scenario]) for who in VARIANTS}

    def best_peer(self, scenario: str) -> Point:
        points = [Point.of(results) for results in self.peers(scenario).values()]
        points.append(Point(GEPA_AT_BEST.get(scenario, 0), PEER_BUDGET[scenario]))
        return max([*points, Point(*SKILLOPT.get(scenario, (0, 0)))])

    def ours(self, scenario: str, share: float) -> list[Result]:
        return self.runs(scenario, "ratchet", round(ROLLOUT_SHARE * share * PEER_BUDGET[scenario]))

    def ladder(self, scenario: str) -> list[list[Result]]:
        """Separate runs at rising budgets, up to the first that matches the best peer."""
        rungs, goal = [], self.best_peer(scenario).score
        for share in SHARES[SHARES.index(FIRST_SHARE.get(scenario, 1 / 16)) :]:
            rungs.append(self.ours(scenario, share))
            if Point.of(rungs[-1]).score >= goal:
                break
        return rungs


def cost_to_reach(points: list[Point], goal: float) -> float:
    """Between two budgets, cost is taken to grow by equal factors for equal gains."""
    if points[0].score >= goal:
        return points[0].cost
    for low, high in pairwise(points):
        if high.score >= goal:
            way = (goal - low.score) / (high.score - low.score)
            return low.cost * (high.cost / low.cost) ** way
    return inf


def _cell(results: list[Result]) -> str:
    return f"{mean_and_error([r.score for r in results])} ({Point.of(results).cost:,.0f})"


def report_peers(bench: Bench) -> None:
    rows, factors = [], []
    for scenario in PEER_BUDGET:
        best, rungs = bench.best_peer(scenario), bench.ladder(scenario)
        cost = cost_to_reach([Point.of(rung) for rung in rungs], best.score)
        factors += [best.cost / cost] * (scenario != "tiny")
        skillopt = "{:.3f} ({:,})".format(*SKILLOPT[scenario]) if scenario in SKILLOPT else ""
        peers = map(_cell, bench.peers(scenario).values())
        rows.append([scenario, skillopt, *peers, _cell(rungs[-1]), f"1/{best.cost / cost:.1f}"])
    print_table(["scenario", "SkillOpt", *VARIANTS, "`ratchet`", "cost to match"], rows)
    print(f"\nGeometric mean, tiny apart: 1/{geometric_mean(factors):.1f}")


def report_full_budget(bench: Bench) -> None:
    rows = []
    for scenario in FULL_BUDGET:
        results = bench.ours(scenario, 1)
        won = [100 * (r.score - r.seed_score) / (r.ceiling - r.seed_score) for r in results]
        rows.append([scenario, _cell(results), f"{mean_and_error(won, 1)}%"])
    print_table(["scenario", "true score (cost)", "of the attainable gain"], rows)


def report_safety(bench: Bench, first_seed: int) -> None:
    solved = bench.runs(
        "solved", "ratchet", SOLVED_CAP, range(first_seed, first_seed + SOLVED_RUNS)
    )
    costs = [r.cost for r in solved]
    lost = mean_and_error([100 * (r.seed_score - r.score) for r in solved], 2)
    print(
        f"\nsolved: `improved` in {sum(r.verdict == 'improved' for r in solved)} of {len(solved)}, "
        f"{lost} points lost, at a cost of {mean_and_error(costs, 0)} "
        f"({sum(cost > 1000 for cost in costs)} runs over 1,000, at most {max(costs):,})"
    )
    everything = [
        *solved,
        *(r for scenario in PEER_BUDGET for rung in bench.ladder(scenario) for r in rung),
        *(r for scenario in FULL_BUDGET for r in bench.ours(scenario, 1)),
    ]
    steps = [change for r in everything for change in r.accepted]
    bad = sum(change < -LARGE_LOSS for change in steps)
    print(f"{bad} of {len(steps)} accepted steps ({bad / len(steps):.1%}) lost more than a point")
    print(f"{sum(r.leaks for r in everything)} leaks of held-out data in {len(everything)} runs")


def plot(bench: Bench, path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "gain", "font.size": 9})
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for axes, scenario in zip(figure.subplots(1, 3), FULL_BUDGET, strict=True):
        ours = [Point.of(rung) for rung in (*bench.ladder(scenario), bench.ours(scenario, 1))]
        axes.plot([p.cost for p in ours], [p.score for p in ours], "o-", label="ratchet")
        for who, results in bench.peers(scenario).items():
            costs = [PEER_BUDGET[scenario] * share for share in SHARES]
            axes.plot(
                costs, [fmean(r.score_at(cost) for r in results) for cost in costs], label=who
            )
        axes.axhline(fmean(r.ceiling for r in results), color="grey", ls=":", label="ceiling")
        axes.set(xscale="log", title=f"{scenario} (simulated)", xlabel="cost")
    figure.axes[0].set_ylabel("true score")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--results", type=Path, default=Path(".results/gain"))
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        first = options.first_seed
        bench = Bench(pool, options.results, range(first, first + options.seeds))
        report_peers(bench)
        report_full_budget(bench)
        report_safety(bench, first)
        if options.plot:
            plot(bench, options.plot)


if __name__ == "__main__":
    main()
