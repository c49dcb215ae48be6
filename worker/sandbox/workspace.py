"""One rollout's folders, and the commands that run in them."""

import asyncio
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from skillratchet.errors import BadInputError
from worker.sandbox import files, view
from worker.sandbox.backend import Backend
from worker.sandbox.checks import check_command, check_free, explained, faults, require_namespaces
from worker.sandbox.launch import launch
from worker.sandbox.plan import Plan
from worker.sandbox.scratch import spare_user
from worker.sandbox.types import (
    MIB,
    Collected,
    Endpoint,
    File,
    Files,
    Limits,
    Outcome,
)

_DEFAULT_LIMITS = Limits()
_STANDARD_FOLDERS = ("/workspace", "/home/sandbox", "/tmp", "/dev/shm")
_RESERVED = (*_STANDARD_FOLDERS, "/dev", "/etc", "/proc", "/run")


class Workspace:
    """Paths are as the command sees them: relative to `path`, or absolute."""

    def __init__(
        self,
        backend: Backend,
        private: Path,
        hidden: Iterable[Path],
        folders: Sequence[str],
        packages: Path | None,
    ) -> None:
        self.backend = backend
        self._private = private
        self._user = spare_user()
        self._hidden = view.hidden_paths([*hidden, private.parent])
        self._python = private / "python"
        self._packages = [packages.resolve()] if packages else []
        self._readable = [*view.system_paths(), *self._packages]
        if not backend.has_namespaces:
            self._readable.append(self._python)
        self._writable = self._make_folders(folders)
        self.path, self.home, self.tmp = (str(path) for path in list(self._writable)[:3])
        self._turn = asyncio.Lock()
        self._exceeded_disk_bytes = 0
        view.make_python(self._python, self._packages)

    @property
    def env(self) -> dict[str, str]:
        """What every command starts with. Nothing comes from the worker's environment."""
        python = view.PYTHON_MOUNT if self.backend.has_namespaces else self._python
        programs = [str(folder / "bin") for folder in [python, *self._packages]]
        return {
            "PATH": ":".join([*programs, view.SYSTEM_PATH]),
            "HOME": self.home,
            "TMPDIR": self.tmp,
            "USER": "sandbox",
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",  # git stops at a settings file that it may not read
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    async def run(
        self,
        command: str | Sequence[str],
        *,
        stdin: bytes = b"",
        env: Mapping[str, str] | None = None,
        limits: Limits = _DEFAULT_LIMITS,
        readable: Iterable[Path] = (),
        cwd: str = ".",
        endpoint: Endpoint | None = None,
    ) -> Outcome:
        """Run a program, or a string as a bash line. Commands in one workspace take turns.

        Whatever the code does is an `Outcome`; a fault of the sandbox raises `SandboxError`.
        """
        if endpoint:
            require_namespaces(self.backend, "an endpoint")
        words = ["bash", "-c", command] if isinstance(command, str) else list(command)
        variables = {**self.env, **(env or {})}
        check_command(words, variables, cwd)
        async with self._turn:
            with faults():
                seen = self._view(readable)
                words = self.backend.command_prefix(seen) + words
                plan = self._plan(words, variables, cwd, seen, limits, endpoint)
                warden = self.backend.warden_command(seen)
                outcome, full = await launch(warden, plan, stdin, limits, endpoint)
            self._exceeded_disk_bytes = limits.disk_bytes if full else 0
        return outcome

    def write(self, contents: Files) -> None:
        """Add or replace files, making folders as needed."""
        for path, content in contents.items():
            file = File(content) if isinstance(content, bytes) else File(*content)
            with explained("write", path):
                files.write(*self._locate_file(path), file, self._user)

    def read(self, path: str, max_bytes: int = 16 * MIB) -> bytes:
        with explained("read", path):
            return files.read(*self._locate_file(path), max_bytes).content

    def collect(
        self, folder: str = ".", *, max_bytes: int = 64 * MIB, max_files: int = 2000
    ) -> Collected:
        """The regular files under a folder, by their path in it, and why others were left."""
        with explained("collect", folder):
            return files.collect(*self._locate(folder), max_bytes, max_files)

    async def clear(self, folder: str) -> None:
        """Empty one of the writable folders, as before a verifier runs."""
        async with self._turn:
            root, parts = self._locate(folder)
            if parts:
                raise BadInputError(f"Cannot clear {folder!r}: it is not a top folder.")
            with faults():
                files.remove(root)
                self._make_folder(root)
            self._exceeded_disk_bytes = 0

    def _make_folders(self, extra: Sequence[str]) -> dict[Path, Path]:
        taken = [*map(Path, _RESERVED), *self._readable]
        for folder in extra:
            require_namespaces(self.backend, f"a folder at {folder}")
            check_free(folder, taken)
            taken.append(Path(folder))
        writable = {}
        for index, name in enumerate([*_STANDARD_FOLDERS, *extra]):
            host = self._private / f"{index}-{Path(name).name[:20]}"
            self._make_folder(host)
            writable[Path(name) if self.backend.has_namespaces else host] = host
        return writable

    def _make_folder(self, folder: Path) -> None:
        folder.mkdir()
        files.hand_over(folder, self._user)

    def _view(self, extra: Iterable[Path]) -> view.View:
        readable = list(self._readable)
        for path in map(Path.absolute, extra):
            if not path.exists():
                raise BadInputError(f"{path} does not exist, so the sandbox cannot show it.")
            if any(folder.is_relative_to(path) for folder in self._writable):
                raise BadInputError(f"{path} cannot be shown: it holds the workspace's folders.")
            readable += [path.resolve()] if ".." in path.parts else [path.resolve(), path]
        return view.View(
            readable, self._hidden, self._writable, self._private, self._python, self._user
        )

    def _plan(
        self,
        words: list[str],
        env: dict[str, str],
        cwd: str,
        seen: view.View,
        limits: Limits,
        endpoint: Endpoint | None,
    ) -> Plan:
        full = limits.disk_bytes <= self._exceeded_disk_bytes
        return Plan(
            backend=self.backend.name,
            command=[_encode(word) for word in words],
            env={_encode(name): _encode(value) for name, value in env.items()},
            cwd=str(Path(self.path, cwd)),
            user=self._user,
            port=endpoint.port if endpoint else None,
            readable=[str(path) for path in seen.readable],
            writable=[str(path) for path in seen.writable],
            hidden=[str(path) for path in seen.hidden],
            seconds=float(limits.seconds),
            memory_bytes=int(limits.memory_bytes),
            processes=int(limits.processes),
            disk_bytes=int(limits.disk_bytes),
            # A full workspace can only shrink, or each command could add a little more.
            file_bytes=0 if full else int(limits.disk_bytes) + 1,
        )

    def _locate(self, path: str) -> tuple[Path, tuple[str, ...]]:
        target = Path(os.path.normpath(Path(self.path, path)))
        allowed = self._writable if Path(path).is_absolute() else [Path(self.path)]
        for inside in allowed:
            if target.is_relative_to(inside):
                return self._writable[inside], target.relative_to(inside).parts
        raise BadInputError(f"{path!r} is outside the workspace.")

    def _locate_file(self, path: str) -> tuple[Path, tuple[str, ...]]:
        root, parts = self._locate(path)
        if not parts:
            raise BadInputError(f"{path!r} is a folder, not a file.")
        return root, parts


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")
