"""The files that a meta-agent can read: its meta-skill, every version, and train rollouts."""

import json

from skillratchet.skills import Skill
from worker.harnesses.discovery import SKILLS_FOLDER
from worker.harnesses.loop import RESULT_CHARACTERS
from worker.methods.guards import open_files
from worker.methods.infinity.iteration import Iteration
from worker.prompts import render


def meta_skill_files(meta_skill: Skill) -> dict[str, str]:
    home = f"{SKILLS_FOLDER}/{meta_skill.name}"
    return {f"{home}/{path}": text for path, text in open_files(meta_skill).items()}


def working_files(iteration: Iteration) -> dict[str, str]:
    settings = iteration.search.settings
    files: dict[str, str] = {}
    for name in iteration.state.versions:
        texts = open_files(iteration.measuring.skill(name))
        files |= {f"{name}/{path}": text for path, text in texts.items()}
    for name, node in iteration.state.nodes.items():
        files[f"{name}/proposal.json"] = node.proposal.model_dump_json(indent=1)
    shown = {"room": RESULT_CHARACTERS // 2, "outer": settings.is_outer}
    rows = []
    for number, rollout in enumerate(iteration.rollouts, 1):
        path = f"rollouts/{number}.md"  # a task's id may be no file name
        files[path] = render("infinity/rollout", rollout=rollout, **shown)
        rows.append(
            {
                "id": rollout.task_id,
                "file": path,
                "score": getattr(rollout, settings.metric),
                "passed": rollout.passed,
                "expected": rollout.task.expected,
                "failed_checks": [check.name for check in rollout.grade.checks if not check.passed],
                "skill_loaded": rollout.outcome.skill_loaded,
                "domain": iteration.search.domains.get(rollout.task_id),
            }
        )
    return files | {"rollouts.json": json.dumps(rows, indent=1)}
