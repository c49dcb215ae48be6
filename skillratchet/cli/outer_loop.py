"""The command that optimizes the meta-skill on a project's past runs."""

from typing import Annotated

import typer
from typer import Argument

from skillratchet.cli import runs as flags

app = typer.Typer()


@app.command("improve-optimizer")
def improve_optimizer(
    context: typer.Context,
    runs: Annotated[
        list[str], Argument(metavar="RUN[=DOMAIN]...", help="Past runs, each on its own dataset.")
    ],
    target: flags.Target = None,
    optimizer: Annotated[
        str | None, typer.Option(metavar="MODEL", help="The meta-agent. Default: the target.")
    ] = None,
    base_url: flags.BaseUrl = None,
    config: flags.Config = None,
    max_usd: flags.MaxUsd = None,
    max_minutes: flags.MaxMinutes = None,
    out: flags.Out = None,
    as_json: flags.AsJson = False,
) -> None:
    """Improve the meta-skill that the method `infinity` follows. This takes many runs."""
    from skillratchet.cli import follow, hosting, submit

    settings = submit.read_settings("optimize", context.params)
    submit.check_out(out)
    past = [{"run": id, "domain": name or None} for id, _, name in (r.partition("=") for r in runs)]
    with hosting.service() as client:
        settings = submit.with_connections(client, settings, base_url)
        outer = client.post("/optimization-sets", json={"runs": past})
        run = client.post("/runs", json=settings | outer)
        raise typer.Exit(follow.to_the_end(client, run, out, as_json))
