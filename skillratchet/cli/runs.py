"""The commands that start and steer runs."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()

Skill = Annotated[Path, Argument(help="A folder, a zip or a Markdown file.")]
Dataset = Annotated[Path, Argument(help="CSV, xlsx, JSON or YAML, or a folder or zip.")]
RunId = Annotated[str, Argument(help="The run's id.")]
Target = Annotated[str | None, Option(metavar="MODEL", help="Does the tasks, as PROVIDER:NAME.")]
Optimizer = Annotated[
    str | None, Option(metavar="MODEL", help="Proposes edits. Default: the target.")
]
Judge = Annotated[str | None, Option(metavar="MODEL", help="Grades prose answers.")]
BaseUrl = Annotated[str | None, Option(metavar="URL", help="An OpenAI-compatible server.")]
Harness = Annotated[
    str | None,
    Option(
        help="chat, agent, codex, claude-code, opencode, kernel, or a folder with your harness.py. "
        "Default: what the skill and the data call for."
    ),
]
OtherSkills = Annotated[
    list[Path] | None, Option(metavar="SKILL", help="Offered to the agent beside the skill.")
]
Grader = Annotated[str | None, Option(help="Default: what the answers call for.")]
Config = Annotated[Path | None, Option(metavar="RUN.yaml", help="Settings. Flags override them.")]
Columns = Annotated[list[str] | None, Option(metavar="FIELD=COLUMN", help="Map a column.")]
Seed = Annotated[int | None, Option(help="Fixes the order of tasks.")]
Repeats = Annotated[int | None, Option(help="Rollouts a task in the final score.")]
MaxRollouts = Annotated[int | None, Option(help="Caps the search. The final test comes on top.")]
MaxUsd = Annotated[float | None, Option(help="Caps the whole run.")]
MaxMinutes = Annotated[float | None, Option(help="Caps the whole run.")]
Concurrency = Annotated[int | None, Option(help="Most model calls at a time. Default: 16.")]
Out = Annotated[Path | None, Option(metavar="DIR", help="For the best version and a report.")]
Brief = Annotated[int | None, Option(help="The number of the brief that you have read.")]
AsJson = Annotated[bool, Option("--json", help="Print the run as one JSON object.")]


@app.command()
def optimize(
    context: typer.Context,
    skill: Skill,
    dataset: Dataset,
    target: Target = None,
    optimizer: Optimizer = None,
    base_url: BaseUrl = None,
    judge: Judge = None,
    method: Annotated[
        str | None, Option(help="ratchet (the default), or one of those in docs/methods.md.")
    ] = None,
    objective: Annotated[
        str | None, Option(help="score (the default), or shrink: fewer tokens at no worse a score.")
    ] = None,
    gate: Annotated[str | None, Option(help="Default: the method's own.")] = None,
    review: Annotated[
        bool | None, Option("--review", help="A reviewer can overturn the gate.")
    ] = None,
    these_tasks_only: Annotated[
        bool | None, Option("--these-tasks-only", help="Hold nothing out, as for a single task.")
    ] = None,
    harness: Harness = None,
    other_skill: OtherSkills = None,
    grader: Grader = None,
    config: Config = None,
    column: Columns = None,
    seed: Seed = None,
    repeats: Repeats = None,
    max_rollouts: MaxRollouts = None,
    max_usd: MaxUsd = None,
    max_minutes: MaxMinutes = None,
    concurrency: Concurrency = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Improve a skill on a dataset, and test whether it got better."""
    from skillratchet.cli.submit import submit_and_follow

    raise typer.Exit(submit_and_follow("optimize", context.params))


@app.command()
def evaluate(
    context: typer.Context,
    skill: Skill,
    dataset: Dataset,
    target: Target = None,
    split: Annotated[str | None, Option(help="train, val or test. Default: val.")] = None,
    repeats: Repeats = None,
    against: Annotated[
        str | None, Option(metavar="SKILL", help="Compare with this skill, or with `none`.")
    ] = None,
    base_url: BaseUrl = None,
    judge: Judge = None,
    harness: Harness = None,
    other_skill: OtherSkills = None,
    grader: Grader = None,
    config: Config = None,
    column: Columns = None,
    seed: Seed = None,
    max_rollouts: MaxRollouts = None,
    max_usd: MaxUsd = None,
    max_minutes: MaxMinutes = None,
    concurrency: Concurrency = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Score a skill. Exits with status 1 if --against finds it worse."""
    from skillratchet.cli.submit import submit_and_follow

    raise typer.Exit(submit_and_follow("evaluate", context.params))


@app.command()
def resume(run: RunId, out: Out = None, as_json: AsJson = False) -> None:
    """Go on with a paused run and follow it. For a run that has ended, print its result."""
    from skillratchet.cli import follow, hosting, models

    with hosting.service() as client:
        found = client.get(follow.path_of(run))
        if found["status"] == "paused":
            models.refresh_keys(client, found["settings"])
            found = client.post(f"{follow.path_of(run)}/resume")
        raise typer.Exit(follow.to_the_end(client, found, out, as_json))


@app.command()
def approve(
    run: RunId,
    comment: Annotated[str, Option(help="A note for the optimizer.")] = "",
    brief: Brief = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Approve the brief that a harnessopt run waits on, and follow the run."""
    _answer(run, "approve", {"comment": comment, "brief": brief}, out, as_json)


@app.command()
def decline(
    run: RunId,
    comment: Annotated[str, Option(help="Why. The next brief is written from it.")],
    brief: Brief = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Decline the brief that a harnessopt run waits on, and wait for the next."""
    _answer(run, "decline", {"comment": comment, "brief": brief}, out, as_json)


@app.command()
def pause(run: RunId) -> None:
    """Pause a run. Nothing that it has paid for is lost."""
    _steer(run, "pause")


@app.command()
def cancel(run: RunId) -> None:
    """End a run without a verdict."""
    _steer(run, "cancel")


@app.command()
def delete(run: RunId) -> None:
    """Delete an ended run and free its space. Its versions stay."""
    from skillratchet.cli import follow, hosting

    with hosting.service() as client:
        client.request("DELETE", follow.path_of(run))
    typer.echo(f"Run {run} is deleted.")


@app.command("runs")
def list_runs(limit: Annotated[int, Option(help="How many, newest first.")] = 20) -> None:
    """List the project's runs."""
    from skillratchet.cli import hosting
    from skillratchet.cli.terminal import printable

    with hosting.service() as client:
        for run in client.get("/runs", limit=limit)["items"]:
            result = run["headline"] or run["stop_reason"] or ""
            typer.echo(printable(f"{run['id']}  {run['status']:9}  {run['skill_name']}  {result}"))


def _answer(
    run: str, action: str, answer: dict[str, object], out: Path | None, as_json: bool
) -> None:
    from skillratchet.cli import follow, hosting

    with hosting.service() as client:
        found = client.post(f"{follow.path_of(run)}/{action}", json=answer)
        raise typer.Exit(follow.to_the_end(client, found, out, as_json))


def _steer(run: str, action: str) -> None:
    from skillratchet.cli import follow, hosting

    with hosting.service() as client:
        typer.echo(f"Run {run} is {client.post(f'{follow.path_of(run)}/{action}')['status']}.")
