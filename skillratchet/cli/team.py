"""`skillratchet login` and `skillratchet pull`."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer
from typer import Argument, Option

from skillratchet.cli.terminal import say
from skillratchet.errors import BadInputError

app = typer.Typer()


@app.command()
def login(
    name: Annotated[str | None, Argument(help="Whose link. Default: the server's admin.")] = None,
    forget_password: Annotated[
        bool, Option("--forget-password", help="Let them choose a new one, and log them out.")
    ] = False,
) -> None:
    """On the server's machine: print a link that logs in to the dashboard once."""
    from skillratchet.cli import hosting

    archive = hosting.open_archive()
    typer.echo(hosting.login_link(archive, hosting.own_address(archive), name, forget_password))


@app.command()
def pull(
    name: Annotated[str, Argument(help="The skill's name.")],
    into: Annotated[
        Path, Option(help="Written as DIR/NAME, as in ~/.claude/skills.", metavar="DIR")
    ],
    project: Annotated[str | None, Option(help="Default: the token's project.")] = None,
) -> None:
    """Fetch the released version of a skill."""
    from skillratchet.cli import hosting
    from skillratchet.cli.pulling import install
    from skillratchet.skills import load_skill

    chosen = {"project": project} if project else {}
    with hosting.service() as client:
        release = client.get(f"/released/{quote(name, safe='')}", **chosen)
        zipped = client.request("GET", f"/versions/{release['version']}/skill.zip", params=chosen)
    skill = load_skill("skill.zip", zipped.content)
    try:
        kept = install(skill, into.expanduser() / skill.name)
    except OSError as error:
        raise BadInputError(f"Cannot write to {into}: {error.strerror}.") from None
    if kept:
        say(f"What was there before is in {kept}.")
    say(f"Release {release['number']} ({release['version'][:8]}) is in {into / skill.name}.")
