"""Native discovery: an agent is told skills' names and descriptions, and may load the rest."""

from collections.abc import Iterable, Sequence

from pydantic import BaseModel

from skillratchet.settings.harness import EVALS_FOLDER
from skillratchet.skills import SKILL_MD, Skill
from worker.harnesses.base import Environment
from worker.harnesses.loop import AgentTool
from worker.harnesses.workspaces import TaskWorkspace
from worker.models import Message
from worker.prompts import render

SKILLS_FOLDER = ".agents/skills"
_UNLISTED = (SKILL_MD, EVALS_FOLDER)
_LOADING_TOOLS = ("load_skill", "skill")  # ours, and Claude Code's and opencode's
_TELLING_LINES, _TELLING_LENGTH = 5, 12


class SkillName(BaseModel):
    name: str


def offered_skills(skill: Skill | None, environment: Environment) -> list[Skill]:
    """By name, so that the place of the skill under test gives nothing away."""
    others = map(environment.skill, environment.settings.other_skills)
    by_name = {offered.name: offered for offered in (*others, skill) if offered}
    return [by_name[name] for name in sorted(by_name)]


def install(workspace: TaskWorkspace, skills: Iterable[Skill], folder: str = SKILLS_FOLDER) -> None:
    for skill in skills:
        workspace.install(skill, f"{folder}/{skill.name}")


def catalogue(skills: Sequence[Skill]) -> str:
    """For the system prompt of an agent that has `skill_loader` among its tools."""
    return render("agent/catalogue", skills=skills)


def skill_loader(skills: Sequence[Skill], folder: str = SKILLS_FOLDER) -> AgentTool[SkillName]:
    by_name = {skill.name: skill for skill in skills}

    async def load(asked: SkillName) -> str:
        if (skill := by_name.get(asked.name)) is None:
            return f"There is no such skill. There are: {', '.join(by_name)}."
        home = f"{folder}/{skill.name}"
        files = [f"{home}/{path}" for path in skill.files if not path.startswith(_UNLISTED)]
        return render("agent/loaded", body=skill.body, folder=home, files=files)

    return AgentTool("load_skill", render("agent/tools/load_skill"), SkillName, load)


def was_loaded(
    skill: Skill, offered: Sequence[Skill], messages: Sequence[Message], prompt: str
) -> bool:
    """Whether the agent asked for the skill, or its body reached the model some other way."""
    for call in (call for message in messages for call in message.tool_calls):
        if call.name.lower() in _LOADING_TOOLS and skill.name in call.arguments.values():
            return True
    others = [other.text for other in offered if other.name != skill.name]
    elsewhere = "\n".join([prompt, skill.description, *others])
    lines = [line for line in map(str.strip, skill.body.splitlines()) if line not in elsewhere]
    telling = ([line for line in lines if len(line) >= _TELLING_LENGTH] or lines)[:_TELLING_LINES]
    read = "\n".join(message.content for message in messages if message.role in ("tool", "user"))
    return 2 * sum(line in read for line in telling) > len(telling)
