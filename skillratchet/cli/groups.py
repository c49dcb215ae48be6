"""The commands that start several runs, and print one table for them."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from skillratchet.cli import runs as flags
from skillratchet.cli.terminal import printable, say

if TYPE_CHECKING:
    from skillratchet.cli.client import Client, Json
    from skillratchet.wording import Scale

app = typer.Typer()

AsJson = Annotated[bool, Option("--json", help="Print the table as one JSON object.")]


@app.command()
def compare(
    context: typer.Context,
    skill: flags.Skill,
    dataset: flags.Dataset,
    methods: Annotated[
        list[str], Option("--method", help="May repeat. The first is the one to beat.")
    ],
    seeds: Annotated[int, Option(min=1, max=40, help="Runs of each method.")] = 1,
    target: flags.Target = None,
    optimizer: flags.Optimizer = None,
    base_url: flags.BaseUrl = None,
    judge: flags.Judge = None,
    harness: flags.Harness = None,
    grader: flags.Grader = None,
    config: flags.Config = None,
    column: flags.Columns = None,
    repeats: flags.Repeats = None,
    max_rollouts: flags.MaxRollouts = None,
    max_usd: flags.MaxUsd = None,
    max_minutes: flags.MaxMinutes = None,
    concurrency: flags.Concurrency = None,
    as_json: AsJson = False,
) -> None:
    """Run several methods and seeds on one skill and dataset. Each run has the whole budget."""
    from skillratchet.cli import hosting
    from skillratchet.cli.submit import Submission

    submission = Submission("optimize", context.params)
    with hosting.service() as client:
        asked = {"methods": methods, "seeds": list(range(seeds))}
        group = client.post("/runs/compare", json=asked | {"settings": submission.upload(client)})
        finished = _follow(client, group)
        rows, summaries = (
            client.request("GET", path, params={"tag": group["tag"]}).json()
            for path in ("/runs/compare", "/runs/compare/methods")
        )
    if as_json:
        print(json.dumps({"tag": group["tag"], "methods": summaries, "runs": rows}))
    else:
        _print(group, [_method_lines(_scale(group), each) for each in summaries])
    raise typer.Exit(0 if finished else 1)


@app.command()
def transfer(
    run: flags.RunId,
    target: Annotated[
        list[str] | None, Option(metavar="MODEL", help="May repeat. Default: the run's own.")
    ] = None,
    harness: Annotated[list[str] | None, Option(help="May repeat. Default: the run's own.")] = None,
    base_url: flags.BaseUrl = None,
    max_usd: Annotated[float | None, Option(help="Caps each evaluation.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score no skill, a run's seed and its best version with other models and harnesses."""
    from skillratchet.cli import follow, hosting, models

    path = f"{follow.path_of(run)}/transfer"
    with hosting.service() as client:
        targets = models.resolve_models(client, {name: name for name in target or ()}, base_url)
        asked = {"targets": list(targets.values()), "harnesses": harness or [], "max_usd": max_usd}
        group = client.post(path, json=asked)
        finished, table = _follow(client, group), client.get(path)
    if as_json:
        print(json.dumps(table))
    else:
        _print(group, [_transfer_lines(_scale(group), row) for row in table["rows"]])
    raise typer.Exit(0 if finished else 1)


def _follow(client: "Client", group: "Json") -> bool:
    """Says whether all finished. A pause, as by Ctrl-C, pauses those that are still to come."""
    from skillratchet.cli import follow
    from skillratchet.records import ACTIVE

    say(f"Started {len(group['runs'])} runs, with the tag {group['tag']}.")
    statuses: list[str] = []
    for started in group["runs"]:
        run = client.get(path := follow.path_of(started["id"]))
        if "paused" in statuses and run["status"] in ACTIVE:
            run = client.post(f"{path}/pause")
        else:
            run = follow.watch(client, run)
        follow.say_ending(run, out=None)
        statuses.append(run["status"])
    return set(statuses) == {"finished"}


def _scale(group: "Json") -> "Scale":
    from skillratchet.wording import scale_of

    return scale_of(group["runs"][0]["settings"]["harness"]["name"])


def _method_lines(scale: "Scale", summary: "Json") -> list[str]:
    cost = f", ${summary['usd']:.2f}" if summary["usd"] else ""
    lines = [
        f"{summary['method']}, mean of {summary['finished']} of {summary['runs']} runs: "
        f"{summary['rollouts']:,.0f} rollouts, {summary['optimizer_calls']:,.0f} optimizer calls"
        f"{cost}",
        f"  gain: {_gain(scale, summary['gain'], summary['corrected_p'])}",
    ]
    if other := summary["against_first"]:
        corrected = summary["corrected_p_against_first"]
        lines.append(f"  against the first method: {_gain(scale, other, corrected)}")
    return lines


def _transfer_lines(scale: "Scale", row: "Json") -> list[str]:
    lines, before = [f"{row['target']} in {row['harness']}"], ""
    for name, cell in row["cells"].items():
        if score := cell["score"]:
            low, high = map(scale.score, score["interval"])
            mean = scale.score(score["mean"])
            lines.append(f"  {name}: {mean} ({low} to {high}) on {score['n']} test tasks")
        else:
            lines.append(f"  {name}: {cell['status']}")
        if cell["gain"]:
            lines.append(f"    against {before}: {_gain(scale, cell['gain'], cell['corrected_p'])}")
        before = name
    return lines


def _gain(scale: "Scale", seen: "Json", corrected: float) -> str:
    change, span = scale.change(seen["difference"]), scale.span(seen["interval"])
    return f"{change} ({span}) on {seen['n']} test tasks, p = {corrected:.2g}"


def _print(group: "Json", blocks: Sequence[list[str]]) -> None:
    lines = [line for block in blocks for line in block]
    lines.append("Intervals are 95%, and p-values are corrected for their number (Holm).")
    if group["runs"][0]["model_labelled"]:
        lines.append("The tasks are model-labelled.")
    print(printable("\n".join(lines)))
