"""python -m worker.kernels PROBLEM.py SOLUTION.py... [--device cpu|cuda] [--json]"""

import argparse
import json
import os
import sys
import textwrap
import tokenize
from pathlib import Path

from worker.kernels import cards, scores
from worker.kernels.errors import BadJobError, HostError
from worker.kernels.evaluator import Evaluator
from worker.kernels.job import CHOICES, Job, Result


def main(argv: list[str] | None = None) -> int:
    """Exit status: 0 when every solution has a result, 1 for the host's fault, 2 for bad input."""
    options = _parser().parse_args(argv)
    try:
        results = _evaluate(options)
    except (BadJobError, HostError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, BadJobError) else 1
    named = list(zip(options.solutions, results, strict=True))
    if options.json:
        rows = [{"solution": name, **result} for name, result in named]
        print(json.dumps({"results": rows, "scores": scores.summarize(results)}))
    else:
        print("\n".join(f"{name}: {describe(result)}" for name, result in named))
    return 0


def read_source(path: str | Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise BadJobError(f"cannot read {path}: {error}") from error


def describe(result: Result) -> str:
    outcome = f"failed ({result['failure']})" if result["failure"] else "correct"
    if result["correct"] is None:
        outcome = "not run"
    if result["speedup"] and result["interval"]:
        low, high = result["interval"]
        outcome += f", {result['speedup']:.2f}x ({low:.2f} to {high:.2f})"
    notes = [result["reason"], *(f"warning: {warning}" for warning in result["warnings"])]
    if result["delegated"]:
        notes.append("it still calls every PyTorch operator that the reference calls")
    place = f" on {result['device']}" if result["device"] else ""
    details = "".join("\n" + textwrap.indent(_printable(note), "    ") for note in notes if note)
    return f"{outcome} [{result['evidence']}{place}]{details}"


def _printable(text: str) -> str:
    """A candidate writes its own error, and must not steer the terminal with it."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _evaluate(options: argparse.Namespace) -> list[Result]:
    settings = {name: getattr(options, name) for name in (*CHOICES, "timeout")}
    settings["device"] = options.device or ("cuda" if cards.gpus() else "cpu")
    problem = read_source(options.problem)
    jobs = [Job(problem, read_source(path), **settings) for path in options.solutions]
    with Evaluator(options.cache) as evaluator:
        return list(evaluator.evaluate(jobs))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m worker.kernels", description="Check and time KernelBench-format solutions."
    )
    parser.add_argument("problem", help="defines Model, get_inputs and get_init_inputs")
    parser.add_argument("solutions", nargs="+", metavar="solution", help="defines ModelNew")
    parser.add_argument("--device", choices=CHOICES["device"], help="default: cuda, given a card")
    for name in ("precision", "mode", "baseline"):
        default = getattr(Job, name)
        parser.add_argument(
            f"--{name}", choices=CHOICES[name], default=default, help=f"({default})"
        )
    parser.add_argument(
        "--timeout", type=float, default=Job.timeout, help="seconds a solution runs"
    )
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser.add_argument("--cache", type=Path, default=caches / "skillratchet/kernels")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    return parser


if __name__ == "__main__":
    sys.exit(main())
