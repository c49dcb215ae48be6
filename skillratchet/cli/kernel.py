"""`skillratchet kernel`: check and time solutions to a kernel problem."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(help="Check and time kernels.", no_args_is_help=True)


@app.command()
def bench(
    context: typer.Context,
    problem: Annotated[Path, Argument(help="Defines Model, get_inputs and get_init_inputs.")],
    solutions: Annotated[list[Path], Argument(help="Each defines ModelNew.")],
    device: Annotated[str | None, Option(help="cpu or cuda. Default: cuda, given a card.")] = None,
    precision: Annotated[str | None, Option(help="fp32 (the default), tf32, fp16 or bf16.")] = None,
    mode: Annotated[str | None, Option(help="train (the default) or eval.")] = None,
    baseline: Annotated[str | None, Option(help="eager (the default) or compile.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds a solution runs. Default: 60.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the results as JSON.")] = False,
) -> None:
    """Check KernelBench-format solutions against their problem, and measure their speedups."""
    from skillratchet.cli.benching import run_bench

    raise typer.Exit(run_bench(problem, solutions, context.params, as_json))
