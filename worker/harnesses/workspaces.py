"""A sandbox that holds a task's files, for a rollout or for the code that grades one."""

import asyncio
import posixpath
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import PurePosixPath
from typing import Any

from skillratchet.datasets.files import read_requirements
from skillratchet.datasets.task import Setup
from skillratchet.errors import BadInputError
from skillratchet.outcome import Outcome, OutputFile
from skillratchet.settings.harness import EVALS_FOLDER
from skillratchet.skills import Skill
from worker.engine.signals import Fault
from worker.harnesses.base import Storage
from worker.sandbox import types as sandbox
from worker.sandbox.entry import open_workspace
from worker.sandbox.packages import install_packages
from worker.sandbox.types import File
from worker.sandbox.view import SYSTEM_PATH
from worker.sandbox.workspace import Workspace

REQUIREMENTS = ("requirements.txt", "scripts/requirements.txt")
OUTPUT_BYTES, OUTPUT_FILES = 128 << 20, 10_000
LIMITS_REACHED = {
    "time": "ran out of time",
    "memory": "used too much memory",
    "processes": "started too many processes",
    "output": "printed too much",
    "disk": "filled the disk",
}
_CACHES = {"__pycache__", ".pytest_cache"}


class PackagesError(BadInputError):
    """The declared packages do not exist as wheels, or not together."""


class TaskWorkspace:
    """Relative paths start at the task's working folder."""

    def __init__(self, sandbox: Workspace, setup: Setup, storage: Storage) -> None:
        self.sandbox, self._setup, self._storage = sandbox, setup, storage
        self._given: dict[str, bytes] = {}
        self._installed: list[str] = []

    def path(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.sandbox.path, self._setup.workdir, path))

    def write(self, files: Mapping[str, File]) -> None:
        self.sandbox.write({self.path(path): file for path, file in files.items()})

    def read(self, path: str) -> bytes:
        return self.sandbox.read(self.path(path))

    async def give(self, blobs: Mapping[str, str]) -> None:
        contents = await self._storage.load_files(blobs)
        self._given |= {self._name(self.path(path)): data for path, data in contents.items()}
        self.write({path: File(data, data.startswith(b"#!")) for path, data in contents.items()})

    def install(self, skill: Skill, folder: str) -> None:
        """Its files do not count among the rollout's."""
        self._installed.append(self.path(folder) + "/")
        files = [item for item in skill.files.items() if not item[0].startswith(EVALS_FOLDER)]
        self.write({f"{folder}/{path}": File(f.content, f.executable) for path, f in files})

    async def run(
        self, command: str | Sequence[str], env: Mapping[str, str] | None = None, **options: Any
    ) -> sandbox.Outcome:
        variables = {**dict(self._setup.variables), **(env or {})}
        return await self.sandbox.run(command, cwd=self._setup.workdir, env=variables, **options)

    async def with_changes(self, outcome: Outcome) -> Outcome:
        """The outcome, with what became of the task's files. New bytes go to the archive."""
        files, skipped = await asyncio.to_thread(self._collect)
        changed = {path: f for path, f in files.items() if f.content != self._given.get(path)}
        blobs = await self._storage.store_files(file.content for file in changed.values())
        stored = {
            path: OutputFile(blob=blob, size=len(file.content), executable=file.executable)
            for (path, file), blob in zip(changed.items(), blobs, strict=True)
        }
        removed = sorted(self._given.keys() - files.keys() - skipped.keys())
        changes = {"files": stored, "removed_files": removed, "skipped_files": skipped}
        return outcome.model_copy(update=changes)

    def _collect(self) -> tuple[dict[str, File], dict[str, str]]:
        files: dict[str, File] = {}
        skipped: dict[str, str] = {}
        given = sum(map(len, self._given.values()))
        for top in (self.sandbox.path, *_tops(self._setup.folders)):
            try:
                found = self.sandbox.collect(
                    top, max_bytes=given + OUTPUT_BYTES, max_files=len(self._given) + OUTPUT_FILES
                )
            except BadInputError as error:  # the agent locked it, which must not pause the run
                skipped[top] = str(error)
                continue
            files |= {name: found.files[path] for path, name in self._kept(top, found.files)}
            skipped |= {name: found.skipped[path] for path, name in self._kept(top, found.skipped)}
        return files, skipped

    def _kept(self, top: str, paths: Iterable[str]) -> list[tuple[str, str]]:
        return [
            (path, self._name(f"{top}/{path}"))
            for path in paths
            if not f"{top}/{path}".startswith(tuple(self._installed))
            and _CACHES.isdisjoint(path.split("/"))
        ]

    def _name(self, absolute: str) -> str:
        return absolute.removeprefix(self.path(".") + "/")


@asynccontextmanager
async def task_workspace(
    storage: Storage, setup: Setup, blobs: Mapping[str, str], skills: Iterable[Skill] = ()
) -> AsyncIterator[TaskWorkspace]:
    """With the task's files, and the packages that it and these skills declare."""
    if missing := missing_programs(setup.programs):
        raise Fault("rejected", f"The task needs {missing}, which this worker does not have.")
    requirements = [*setup.packages, *(line for skill in skills for line in _declared(skill))]
    home = storage.data_folder
    try:
        packages = await asyncio.to_thread(install_packages, requirements, home / "packages")
    except BadInputError as error:
        raise PackagesError(str(error)) from None
    with open_workspace({}, hidden=[home], folders=_tops(setup.folders), packages=packages) as box:
        if nested := [folder for folder in setup.folders if folder.count("/") > 1]:
            await box.run(["mkdir", "-p", *nested])
        workspace = TaskWorkspace(box, setup, storage)
        await workspace.give(blobs)
        yield workspace


def missing_programs(programs: Iterable[str]) -> str:
    return ", ".join(name for name in programs if not shutil.which(name, path=SYSTEM_PATH))


def printed(result: sandbox.Outcome) -> str:
    return (result.stdout + result.stderr).decode(errors="replace").replace("\0", "").strip()


def ending(result: sandbox.Outcome) -> str:
    """How a command that did not succeed ended, to follow its name in a sentence."""
    return LIMITS_REACHED[result.limit] if result.limit else f"exited with {result.exit_code}"


def _declared(skill: Skill) -> list[str]:
    texts = (skill.files[path].text or "" for path in REQUIREMENTS if path in skill.files)
    return [line for text in texts for line in read_requirements(text)]


def _tops(folders: Iterable[str]) -> list[str]:
    """The top folders that the sandbox must add to those that it always has."""
    tops = {"/" + PurePosixPath(folder).parts[1] for folder in folders}
    return sorted(tops - {"/workspace", "/tmp"})
