"""`skillratchet export` and `skillratchet import`, on the server's machine."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

import typer
from typer import Argument, Option

from skillratchet.cli.terminal import say
from skillratchet.errors import BadInputError, ServiceError

app = typer.Typer()


@app.command()
def export(
    file: Annotated[Path, Argument(help="A new file, such as backup.jsonl.gz, or - for stdout.")],
) -> None:
    """Write the whole archive to one file. The service may keep running."""
    from skillratchet.archive import Archive
    from skillratchet.archive.backup import writing
    from skillratchet.config import Config

    with _explained("export"), _new_file(file) as written:
        header = writing.export(Archive(Config()), written)  # as it is, so before an upgrade too
    say(f"Exported {_contents(header.rows)}.")
    say("Connections' keys are encrypted. To restore them, keep the secret too, in another place.")


@app.command("import")
def import_backup(
    file: Annotated[typer.FileBinaryRead, Argument(help="From `export`, or - for stdin.")],
    drop_keys: Annotated[
        bool, Option("--drop-keys", help="Leave out the keys that cannot be decrypted here.")
    ] = False,
) -> None:
    """Fill a new archive from an export, on either database."""
    from pydantic import SecretStr

    from skillratchet.archive.backup import reading
    from skillratchet.archive.keys import KeyCipher
    from skillratchet.cli import hosting

    archive, old = hosting.open_archive(), None
    if secret := os.environ.get("SKILLRATCHET_OLD_SECRET_KEY"):
        old = KeyCipher(archive.config.model_copy(update={"secret_key": SecretStr(secret)}))
    with _explained("import"):
        restored = reading.restore(archive, file, old, drop_keys)
    say(f"Imported {_contents(restored.header.rows)}.")
    if restored.paused:
        say(f"Runs that were under way are paused: {restored.paused}.")
    if restored.keyless:
        say(f"Enter these connections' keys again: {', '.join(restored.keyless)}.")


def _contents(rows: dict[str, int]) -> str:
    shown = ("projects", "skills", "datasets", "runs", "rollouts")
    return ", ".join(f"{name}: {rows[name]:,}" for name in shown)


@contextmanager
def _explained(action: str) -> Iterator[None]:
    from skillratchet.archive import ArchiveUnavailableError

    try:
        yield
    except (ArchiveUnavailableError, OSError) as error:
        raise ServiceError(f"The {action} failed: {getattr(error, 'orig', error)}") from None


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """It appears only once it is whole, and for its owner alone."""
    if str(path) == "-":
        if sys.stdout.isatty():
            raise BadInputError("The export is binary. Name a file, or redirect it to one.")
        yield sys.stdout.buffer
        return
    if path.exists():
        raise BadInputError(f"{path} exists, and an export overwrites nothing.")
    if not path.parent.is_dir():
        raise BadInputError(f"There is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(prefix=".export-", dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
