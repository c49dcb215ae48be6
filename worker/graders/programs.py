"""Graders that run the dataset's code.

It runs in a new sandbox, on a copy of the files that the rollout left. So the agent never shares a
workspace with a verifier, and a stored rollout can be graded again.
"""

import json
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from skillratchet.datasets.task import Assertion, Setup
from skillratchet.grading import Check, Grade
from worker.engine.signals import Fault
from worker.graders.base import Case
from worker.harnesses.workspaces import TaskWorkspace, ending, printed, task_workspace
from worker.prompts import clip
from worker.sandbox.types import File, Limits

SCRIPT_SECONDS = 60
SHOWN_CHARACTERS = 2000
REWARDS = "/logs/verifier"


async def script_problem(case: Case, assertion: Assertion) -> str | None:
    """The output is on the script's standard input, and exit status 0 passes."""
    async with _as_left(case, case.task.setup) as workspace:
        folder = f"{workspace.sandbox.home}/checks"
        await workspace.give({f"{folder}/{p}": blob for p, blob in case.task.hidden_files.items()})
        script = f"{folder}/{assertion.value}"
        command = ["python3" if script.endswith(".py") else "bash", script]
        stdin, limits = case.output.encode(errors="replace"), Limits(seconds=SCRIPT_SECONDS)
        result = await workspace.run(command, stdin=stdin, limits=limits)
    said = clip(printed(result), SHOWN_CHARACTERS)
    return None if result.ok else f"The check {ending(result)}. {said}".strip()


async def grade_verifier(case: Case) -> Grade:
    setup, verifier = case.task.setup, case.task.verifier
    assert verifier
    needs = {
        "folders": (*setup.folders, verifier.folder, REWARDS),
        "packages": (*setup.packages, *verifier.packages),
    }
    async with _as_left(case, setup.model_copy(update=needs)) as workspace:
        hidden = case.task.hidden_files
        await workspace.give({f"{verifier.folder}/{path}": hidden[path] for path in hidden})
        limits = Limits(seconds=verifier.seconds, output_bytes=64 << 20)
        result = await workspace.run(["bash", f"{verifier.folder}/test.sh"], limits=limits)
        written = workspace.sandbox.collect(REWARDS).files
    said = clip(printed(result), SHOWN_CHARACTERS)
    try:
        rewards = _rewards(written)
    except ValueError as cause:
        how = f"It {ending(result)}. {said[-400:]}"
        raise Fault("rejected", f"The verifier of {case.task.id} {cause}. {how}") from None
    reward = rewards.get("reward", sum(rewards.values()) / len(rewards))
    checks = [Check(name=name, passed=n >= 1, detail=f"{n:g}") for name, n in rewards.items()]
    return Grade(
        hard=reward >= 1,
        soft=min(max(reward, 0), 1),
        feedback=f"The reward is {reward:g}. {said}".strip(),
        answer=case.output,
        checks=tuple(checks) if len(checks) > 1 else (),
    )


def _rewards(written: dict[str, File]) -> dict[str, float]:
    if not written.keys() & {"reward.json", "reward.txt"}:
        raise ValueError("wrote no reward")
    try:
        if "reward.json" in written:
            stated = json.loads(written["reward.json"].content)
        else:
            stated = {"reward": written["reward.txt"].content}
        rewards = {name: float(value) for name, value in stated.items()}
    except (ValueError, TypeError, AttributeError):
        rewards = {}
    if not rewards or not all(map(math.isfinite, rewards.values())):
        raise ValueError("wrote a reward that is not a finite number")
    return rewards


@asynccontextmanager
async def _as_left(case: Case, setup: Setup) -> AsyncIterator[TaskWorkspace]:
    made = case.outcome.files
    plain = {p: blob for p, blob in case.files.items() if not (p in made and made[p].executable)}
    async with task_workspace(case.means, setup, plain) as workspace:
        programs = await case.means.load_files({p: made[p].blob for p in made if p not in plain})
        workspace.write({path: File(content, True) for path, content in programs.items()})
        yield workspace
