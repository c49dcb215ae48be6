"""The commands that run and look after the service."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from skillratchet.cli import backup, processes
from skillratchet.cli.terminal import say
from skillratchet.errors import BadInputError

if TYPE_CHECKING:
    from skillratchet.archive import Archive
    from skillratchet.cli.client import Client

app = typer.Typer()
app.add_typer(backup.app)
token_app = typer.Typer(help="API tokens, on the server's machine.", no_args_is_help=True)

Host = Annotated[str, Option(help="The address to listen on.")]
Port = Annotated[int, Option(help="The port to listen on.")]


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the dashboard, the API and a worker. Needs no other program."""
    from skillratchet.cli import hosting

    with hosting.serving(host, port) as (client, archive):
        _announce(client, archive)
        processes.keep_alive(*client.children)


@app.command()
def demo(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    seed: Annotated[int, Option(help="Fixes the order of tasks.")] = 0,
) -> None:
    """Serve, and optimize the bundled example with a local model."""
    from skillratchet.cli import follow, hosting
    from skillratchet.cli.submit import Submission
    from skillratchet.paths import EXAMPLES

    example = EXAMPLES / "support-routing"
    files = {"skill": example.name, "dataset": "tasks.csv", "config": "run.yaml"}
    arguments = {name: example / file for name, file in files.items()}
    submission = Submission("optimize", {"seed": seed, **arguments})
    with hosting.serving(host, port) as (client, archive):
        _announce(client, archive)
        if follow.to_the_end(client, submission.send(client), out=None, as_json=False):
            raise typer.Exit(1)
        _announce(client, archive)
        processes.keep_alive(*client.children)


@app.command()
def web(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run only the dashboard and the API."""
    from skillratchet.cli import hosting

    hosting.open_archive()
    with processes.listen(host, port) as listener:
        child = processes.web(listener)
        with processes.running(child):
            say(f"Serving at {processes.address_of(listener)}")
            say("`skillratchet login` prints a link that logs you in.")
            processes.keep_alive(child)


@app.command()
def worker(
    queues: Annotated[str, Option(help="The queues to serve.")] = processes.ALL_QUEUES,
    slots: Annotated[int, Option(min=1, help="Runs and trials at a time.")] = processes.SLOTS,
) -> None:
    """Run only a worker."""
    from skillratchet.cli import hosting

    named = {queue.strip() for queue in queues.split(",")}
    if unknown := named - set(processes.ALL_QUEUES.split(",")):
        raise BadInputError(f"No queue is named {min(unknown)!r}. Use {processes.ALL_QUEUES}.")
    hosting.open_archive()
    child = processes.worker(",".join(sorted(named)), slots)
    with processes.running(child):
        processes.keep_alive(child)


@app.command()
def migrate() -> None:
    """Bring the archive up to this release."""
    from skillratchet.cli import hosting

    hosting.open_archive()
    say("The archive is up to date.")


@app.command()
def doctor() -> None:
    """Check what works on this machine."""
    from skillratchet.cli.doctor import examine

    raise typer.Exit(examine())


@app.command()
def health() -> None:
    """End with status 1 unless a worker of this host is alive and the broker answers."""
    from skillratchet.cli.doctor import require_own_worker

    require_own_worker()


@token_app.command()
def create(name: Annotated[str, Argument(help="Shown beside the runs that it starts.")]) -> None:
    """Print a new API token. It cannot be shown again."""
    from skillratchet.archive import accounts
    from skillratchet.cli import hosting

    with hosting.open_archive().session(write=True) as session:
        token = accounts.create_token(accounts.default_project(session), name)
    typer.echo(token)


def _announce(client: "Client", archive: "Archive") -> None:
    from skillratchet.cli.hosting import login_link

    client.get("/runs", limit=1)  # returns once the web process answers
    say(f"Serving at {client.url}")
    say(f"Log in with this link, which works once: {login_link(archive, client.url)}")
