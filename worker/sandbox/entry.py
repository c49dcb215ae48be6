"""Choose a back end by trying it, and open workspaces on it."""

import asyncio
import functools
import socket
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from skillratchet.errors import BadInputError
from worker.sandbox.backend import Backend
from worker.sandbox.bubblewrap import Bubblewrap
from worker.sandbox.checks import faults
from worker.sandbox.landlocked import Landlocked
from worker.sandbox.scratch import private_folder, scratch_root
from worker.sandbox.seatbelt import Seatbelt
from worker.sandbox.types import Files, SandboxError, SandboxUnavailableError
from worker.sandbox.workspace import Workspace

BACKENDS: tuple[Backend, ...] = (Bubblewrap(), Landlocked(), Seatbelt())

_PROBE = """
import _socket, sys
def reach(): _socket.socket().connect(("127.0.0.1", int(sys.argv[2])))
for name, attempt in ("read a private file", lambda: open(sys.argv[1])), ("connect", reach):
    try:
        attempt()
    except OSError:
        continue
    sys.exit("confined code could " + name)
open("proof", "w").close()
"""


@dataclass(frozen=True)
class BackendState:
    name: str
    works: bool
    chosen: bool
    detail: str


@contextmanager
def open_workspace(
    files: Files,
    *,
    hidden: Iterable[Path],
    folders: Sequence[str] = (),
    packages: Path | None = None,
    backend: Backend | None = None,
) -> Iterator[Workspace]:
    """A fresh workspace that holds `files`, and is removed afterwards.

    `hidden` names the data folder, which stays out of sight even under /usr. `folders` are further
    writable folders at absolute paths. `packages` is what `install_packages` returned.
    """
    with ExitStack() as stack:
        with faults():
            chosen = backend or choose_backend()
            private = stack.enter_context(private_folder(scratch_root()))
            workspace = Workspace(chosen, private, hidden, folders, packages)
        workspace.write(files)
        yield workspace


def choose_backend() -> Backend:
    """The first back end that passes its self-test."""
    for backend in BACKENDS:
        if problem_with(backend) is None:
            return backend
    reasons = " ".join(f"{backend.name}: {_detail(backend)}." for backend in BACKENDS)
    raise SandboxUnavailableError(f"No sandbox works here, so code cannot be run. {reasons}")


def backend_states() -> list[BackendState]:
    working = [backend for backend in BACKENDS if problem_with(backend) is None]
    return [
        BackendState(backend.name, backend in working, backend in working[:1], _detail(backend))
        for backend in BACKENDS
    ]


@functools.cache
def problem_with(backend: Backend) -> str | None:
    if reason := backend.missing():
        return reason
    # In a thread, because the caller may already be inside an event loop.
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, _self_test(backend)).result()
        except (SandboxError, BadInputError, OSError) as error:
            return str(error)


async def _self_test(backend: Backend) -> str | None:
    with (
        private_folder(scratch_root()) as outside,
        socket.create_server(("127.0.0.1", 0)) as listener,
        open_workspace({}, hidden=[], backend=backend) as workspace,
    ):
        canary = outside / "canary"
        canary.touch()
        port = listener.getsockname()[1]
        outcome = await workspace.run(["python3", "-c", _PROBE, str(canary), str(port)])
        if outcome.ok and "proof" in workspace.collect().files:
            return None
        cause = outcome.stderr.decode(errors="replace").strip()[-300:]
        return f"the self-test ended with status {outcome.exit_code}: {cause}"


def _detail(backend: Backend) -> str:
    if problem := problem_with(backend):
        return f"{problem}; {backend.advice}"
    if backend.has_namespaces:
        return "passed its self-test"
    return "passed its self-test, but cannot give a model endpoint or folders at fixed paths"
