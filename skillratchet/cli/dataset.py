"""`skillratchet dataset`: see how a file is read, before anything is spent on it."""

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skillratchet.cli.runs import BaseUrl, Skill
from skillratchet.cli.terminal import printable
from skillratchet.errors import BadInputError

if TYPE_CHECKING:
    from skillratchet.datasets import Dataset

app = typer.Typer(help="Look at a dataset, or have one written.", no_args_is_help=True)

_TASKS_SHOWN = 10
_LABELS_SHOWN = 12


@app.command()
def show(
    file: Annotated[
        Path, typer.Argument(help="CSV, TSV, xlsx, JSON, JSON Lines or YAML, or a folder of them.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print every task as JSON.")] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=COLUMN", help="Read a field from this column. May repeat."),
    ] = None,
) -> None:
    """Show how a file is read: its columns, splits, first tasks and warnings."""
    from skillratchet.datasets import read_dataset

    dataset = read_dataset(file, parse_columns(column or []))
    if as_json:
        typer.echo(json.dumps(_as_json(dataset)))
    else:
        _print(dataset)


@app.command()
def generate(
    skill: Skill,
    model: Annotated[str, typer.Option(help="Writes the tasks, as PROVIDER:NAME.")],
    out: Annotated[Path, typer.Option(metavar="FILE.yaml", help="For you to review.")],
    count: Annotated[int, typer.Option(help="How many tasks to ask for.")] = 60,
    focus: Annotated[str, typer.Option(help="What real tasks look like.")] = "",
    base_url: BaseUrl = None,
) -> None:
    """Have a model write tasks for a skill. They are marked model-labelled, and need a review."""
    from skillratchet.cli.generate import generate_file

    generate_file(skill, model, base_url, out, {"count": count, "focus": focus})


def parse_columns(pairs: list[str]) -> dict[str, str]:
    """The values of `--column`, as a map from field to column."""
    columns = {}
    for pair in pairs:
        field, _, column = (part.strip() for part in pair.partition("="))
        if not column:
            raise BadInputError(f"--column takes FIELD=COLUMN, such as input=Body, not {pair!r}.")
        columns[field] = column
    return columns


def _split_sizes(dataset: "Dataset") -> dict[str, int]:
    from skillratchet.datasets import SPLITS

    sizes = Counter(task.split for task in dataset.tasks)
    return {split: sizes[split] for split in SPLITS if split in sizes}


def _as_json(dataset: "Dataset") -> dict[str, object]:
    baseline = dataset.constant_baseline
    return {
        "tasks": [task.model_dump(mode="json") for task in dataset.tasks],
        "warnings": dataset.warnings,
        "columns": dataset.columns,
        "splits": _split_sizes(dataset),
        "labels": dataset.labels,
        "constant_baseline": baseline._asdict() if baseline else None,
    }


def _print(dataset: "Dataset") -> None:
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)
    table = Table("id", "split", "input", "expected", box=None, pad_edge=False)
    for task in dataset.tasks[:_TASKS_SHOWN]:
        expected = task.expected or f"rubric: {task.rubric}"
        table.add_row(_brief(task.id), task.split, _brief(task.input), _brief(expected))
    console.print("\n".join(_brief(line, 500) for line in _summary(dataset)), "", table, sep="\n")
    for warning in dataset.warnings:
        console.print(f"Warning: {_brief(warning, 1_000)}", style="yellow", soft_wrap=True)


def _summary(dataset: "Dataset") -> list[str]:
    sizes = ", ".join(f"{size:,} {split}" for split, size in _split_sizes(dataset).items())
    columns = ", ".join(f"{field}={column}" for field, column in dataset.columns.items())
    lines = [f"Tasks: {len(dataset.tasks):,} ({sizes})", f"Columns: {columns}"]
    if labels := dataset.labels:
        more = ", …" if len(labels) > _LABELS_SHOWN else ""
        lines.append(f"Labels: {len(labels)} ({', '.join(labels[:_LABELS_SHOWN])}{more})")
    if baseline := dataset.constant_baseline:
        lines.append(f"Best constant answer: {_brief(baseline.answer)} ({baseline.score:.1%})")
    return lines


def _brief(text: str, width: int = 100) -> str:
    """One short line, with nothing in it that a terminal would obey."""
    return printable(text[:width]).replace("\n", " ") + "…" * (len(text) > width)
