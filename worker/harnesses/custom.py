"""The user's own Python harness, which is stored and versioned as a skill is."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from skillratchet.errors import BadInputError
from skillratchet.outcome import Outcome
from skillratchet.skills import Skill
from worker.harnesses import discovery
from worker.harnesses.base import Assignment, Environment
from worker.harnesses.relay import NO_KEY, URL
from worker.harnesses.relayed import Command, run_relayed
from worker.harnesses.workspaces import TaskWorkspace, task_workspace
from worker.sandbox.types import File

_ENTRY = Path(__file__).with_name("custom_entry.py").read_bytes()
_FOR_LIBRARIES = {
    "OPENAI_BASE_URL": f"{URL}/v1",
    "OPENAI_API_KEY": NO_KEY,
    "ANTHROPIC_BASE_URL": URL,
    "ANTHROPIC_API_KEY": NO_KEY,
}


class _Result(BaseModel):
    output: str
    skill_loaded: bool | None = None


async def run(version: Skill | None, assignment: Assignment, environment: Environment) -> Outcome:
    folder, skill = _folder_and_skill(version, environment)
    offered = discovery.offered_skills(skill, environment)
    setup, files = assignment.setup, assignment.files
    async with task_workspace(environment, setup, files, [folder, *offered]) as workspace:
        home = workspace.sandbox.home
        discovery.install(workspace, offered)
        workspace.install(folder, f"{home}/harness")
        workspace.write({f"{home}/entry.py": File(_ENTRY)})
        given = _given(workspace, skill, offered, assignment) | {"model": environment.model_name}
        words = ["python3", f"{home}/entry.py", f"{home}/harness", f"{home}/result.json"]
        command = Command(words, folder.hash, json.dumps(given), _FOR_LIBRARIES)
        whole = assignment.model_copy(update={"only_triggers": False})  # it reports a load itself
        relayed = await run_relayed(command, workspace, None, offered, whole, environment)
        must_report = bool(skill) and assignment.only_triggers
        returned = {} if relayed.outcome.failure else _returned(workspace, must_report)
        return relayed.outcome.model_copy(update={"output": ""} | returned)


def _returned(workspace: TaskWorkspace, must_report: bool) -> dict[str, Any]:
    try:
        result = _Result.model_validate_json(
            workspace.read(f"{workspace.sandbox.home}/result.json")
        )
    except (BadInputError, ValueError):
        return {"failure": "The harness's run() must return a string, or a dict with `output`."}
    if must_report and result.skill_loaded is None:
        return {"failure": "On a trigger task, the harness's run() must return `skill_loaded`."}
    return result.model_dump()


def _folder_and_skill(
    version: Skill | None, environment: Environment
) -> tuple[Skill, Skill | None]:
    """The run's version is the skill, or else the harness while the skill stays frozen."""
    settings = environment.settings
    if settings.version:
        return environment.skill(settings.version), version
    assert version and settings.frozen_skill
    return version, environment.skill(settings.frozen_skill)


def _given(
    workspace: TaskWorkspace, skill: Skill | None, offered: list[Skill], assignment: Assignment
) -> dict[str, object]:
    described = {
        one.name: {
            "name": one.name,
            "description": one.description,
            "body": one.body,
            "folder": workspace.path(f"{discovery.SKILLS_FOLDER}/{one.name}"),
        }
        for one in offered
    }
    task = assignment.model_dump(include={"prompt", "history", "follow_ups"})
    return {
        "task": task | {"files": list(assignment.files), "skills": list(described.values())},
        "skill": described[skill.name] if skill else None,
    }
