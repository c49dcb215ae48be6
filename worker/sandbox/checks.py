"""Tell a bad request from a fault of the sandbox."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from skillratchet.errors import BadInputError
from worker.sandbox.backend import Backend
from worker.sandbox.types import SandboxError, SandboxUnavailableError

_MACHINE_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def require_namespaces(backend: Backend, wish: str) -> None:
    if not backend.has_namespaces:
        raise SandboxUnavailableError(
            f"The {backend.name} sandbox cannot give {wish}. That needs bubblewrap, on Linux."
        )


@contextmanager
def faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SandboxError(f"The sandbox failed: {error}") from error


@contextmanager
def explained(verb: str, path: str) -> Iterator[None]:
    with faults():
        try:
            yield
        except ValueError as error:
            raise BadInputError(f"Cannot {verb} {path!r}: it is not a valid path.") from error
        except OSError as error:
            if error.errno in _MACHINE_FAULTS:
                raise
            raise BadInputError(f"Cannot {verb} {path!r}: {error.strerror}.") from error


def check_command(words: list[str], env: dict[str, str], cwd: str) -> None:
    if not words or not words[0]:
        raise BadInputError("The command is empty.")
    if any("\0" in text for text in [*words, *env, *env.values(), cwd]):
        raise BadInputError("A command and its environment cannot hold a NUL character.")
    for name in env:
        if not name or "=" in name:
            raise BadInputError(f"{name!r} cannot be the name of an environment variable.")


def check_free(folder: str, taken: list[Path]) -> None:
    path = Path(folder)
    if path.anchor != "/" or ".." in path.parts or "\0" in folder:
        raise BadInputError(f"The folder {folder!r} must be a plain absolute path.")
    for other in taken:
        if path.is_relative_to(other) or other.is_relative_to(path):
            raise BadInputError(f"The folder {folder} overlaps {other}, which is in use.")
