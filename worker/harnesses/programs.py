"""Agent programs, run headless in the sandbox with the skills in the folder that each reads."""

import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from skillratchet.errors import BadInputError
from skillratchet.outcome import Outcome
from skillratchet.skills import Skill
from worker.engine.signals import Fault
from worker.harnesses import discovery
from worker.harnesses.base import Assignment, Environment
from worker.harnesses.relayed import Command, run_relayed
from worker.harnesses.workspaces import missing_programs, task_workspace

PATIENCE_MS = 86_400_000  # for one reply. The relay does the retrying, which can take long


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    env: dict[str, str]


@dataclass(frozen=True)
class Program:
    name: str  # on the worker's PATH
    package: str  # on npm
    skills_folder: str
    invocation: Callable[[str], Invocation]  # for a model's name; the prompt goes to stdin
    helpers: tuple[str, ...] = ()

    async def run(
        self, skill: Skill | None, assignment: Assignment, environment: Environment
    ) -> Outcome:
        path, setup = self._locate(), assignment.setup
        offered = discovery.offered_skills(skill, environment)
        invocation = self.invocation(environment.model_name)
        async with task_workspace(environment, setup, assignment.files, offered) as workspace:
            discovery.install(workspace, offered, self.skills_folder)
            node = [Path(found).resolve()] if (found := shutil.which("node")) else []
            search = [workspace.sandbox.env["PATH"], *(str(program.parent) for program in node)]
            command = Command(
                [str(path), *invocation.arguments],
                self._version(path),
                assignment.opening,
                invocation.env | {"PATH": os.pathsep.join(search)},
                [_installation(path), *node],
            )
            relayed = await run_relayed(command, workspace, skill, offered, assignment, environment)
        if not relayed.turns:  # nothing that the skill says has had any effect yet
            cause = relayed.outcome.failure or ""
            raise Fault("unavailable", f"{self.name} ended before it asked the model. {cause}")
        return relayed.outcome

    def _locate(self) -> Path:
        if not (found := shutil.which(self.name)):
            raise BadInputError(
                f"{self.name} is not on this worker's PATH. Install it: npm i -g {self.package}"
            )
        if missing := missing_programs(self.helpers):
            raise BadInputError(f"{self.name} needs {missing}, which this worker does not have.")
        return Path(found).resolve()

    def _version(self, path: Path) -> str:
        manifest = _installation(path) / self.package / "package.json"
        return json.loads(manifest.read_bytes())["version"] if manifest.exists() else "unknown"


def _installation(program: Path) -> Path:
    """npm puts a program's binary in a package beside its own."""
    folders = [folder for folder in program.parents if folder.name == "node_modules"]
    return folders[-1] if folders else program
