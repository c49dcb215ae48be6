"""Compare `ratchet` with its peers on a real model. Run it again to go on where it was stopped.

python -m benchmarks.real DATA --target local:HuggingFaceTB/SmolLM3-3B
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks.real.calls import Calls, Meter, endpoint_of
from benchmarks.real.methods import METHODS, Arena, MeteredModel
from benchmarks.real.problems import PROBLEMS, REPORTED, Problem, skill_with
from benchmarks.real.report import Result, print_tables
from benchmarks.tables import remembered
from skillratchet.hashing import content_key
from worker.engine import roles
from worker.models import Endpoint


def contest(method: str, arena: Arena, budget: int) -> Result:
    found, spent = METHODS[method](arena, budget), arena.meter
    untimed = replace(arena, meter=Meter(spent.calls, spent.most_tokens))
    test = [untimed.roll_out(found.instructions, task) for task in arena.problem.split("test")]
    return found._asdict() | {
        "scores": [each.score for each in test],
        "seconds": spent.seconds,
        "cut_off": spent.cut_off,
        "skill_tokens": skill_with(found.instructions).tokens,
    }


def compare(
    options: argparse.Namespace,
    endpoints: dict[str, Endpoint],
    problems: dict[tuple[str, int], Problem],
) -> None:
    calls = Calls(options.results / "calls.jsonl", endpoints)
    models = options.target, options.optimizer or options.target
    addresses = [endpoints[model].base_url for model in models]

    def result(method: str, task: str, seed: int) -> Result:
        problem, meter = problems[task, seed], Meter(calls, options.reply_tokens)
        arena = Arena(problem, seed, *models, options.answer_tokens, meter)
        limits = options.rollouts, options.answer_tokens, options.reply_tokens
        setup = content_key(models, addresses, limits, problem.instructions, *problem.tasks)
        name = f"{method}-{task}-{seed}-{setup[:8]}"
        run = remembered(options.results, name, partial(contest, method, arena, options.rollouts))
        print(f"{method} on {task}, seed {seed}: {fmean(run['scores']):.0%}", file=sys.stderr)
        return run

    results = {}
    with patch.object(roles, "Model", MeteredModel), ThreadPoolExecutor(options.jobs) as pool:
        for method in options.methods:  # one at a time, so that none is charged another's waiting
            runs = pool.map(partial(result, method), *zip(*problems, strict=True))
            results[method] = {task: [next(runs) for _ in options.seeds] for task in options.tasks}
    print_tables(results)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="The folder with banking77/banking_data and clinc150/data.")
    add("--target", required=True, help="PROVIDER:NAME. Its key is read as the command line does.")
    add("--optimizer", help="Default: the target.")
    add("--base-url", help="The address of both models.")
    add("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    add("--tasks", nargs="+", choices=PROBLEMS, default=list(REPORTED))
    add("--seeds", nargs="+", type=int, default=[1, 2, 3])
    add("--rollouts", type=int, default=240, help="The peers' budget. `ratchet` gets half.")
    add("--answer-tokens", type=int, default=32, help="Raise both for a model that reasons.")
    add("--reply-tokens", type=int, default=1024, help="The most in any reply.")
    add("--jobs", type=int, default=1, help="Runs of one method that go side by side.")
    add("--results", type=Path, default=Path(".results/real"))
    options = parser.parse_args(arguments)
    try:
        models = filter(None, (options.target, options.optimizer))
        endpoints = {model: endpoint_of(model, options.base_url) for model in models}
        problems = {
            (task, seed): PROBLEMS[task](options.data, seed)
            for task in options.tasks
            for seed in options.seeds
        }
    except (ValueError, OSError) as error:
        parser.error(str(error))
    compare(options, endpoints, problems)


if __name__ == "__main__":
    main()
