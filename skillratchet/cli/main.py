"""The `skillratchet` command."""

import typer

from skillratchet import disk
from skillratchet.cli import dataset, groups, kernel, outer_loop, runs, service, skill, team
from skillratchet.cli.terminal import say
from skillratchet.errors import BadInputError, ConflictError, NotFoundError, ServiceError

app = typer.Typer(
    help="Train an agent skill on your own tasks, and know whether it got better.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(runs.app)
app.add_typer(outer_loop.app)
app.add_typer(groups.app)
app.add_typer(service.app)
app.add_typer(team.app)
app.add_typer(service.token_app, name="token")
app.add_typer(dataset.app, name="dataset")
app.add_typer(skill.app, name="skill")
app.add_typer(kernel.app, name="kernel")


def main() -> None:
    try:
        app()
    except (BadInputError, NotFoundError, ConflictError, ServiceError) as error:
        say(f"Error: {error}")
        raise SystemExit(1 if isinstance(error, ServiceError) else 2) from None
    except Exception as error:
        if not disk.caused(error):
            raise
        say("Error: The disk is full. Free some space, then run the command again.")
        raise SystemExit(1) from None
