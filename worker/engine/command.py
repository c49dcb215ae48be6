"""A meta-agent's shell command. It is a trial, so a replay reads what it printed the first time."""

from skillratchet.archive.tables import Json
from skillratchet.datasets.task import Setup
from worker.engine.attempt import Files, sandbox_faults
from worker.engine.context import RunContext
from worker.harnesses import discovery
from worker.harnesses.loop import RESULT_CHARACTERS
from worker.harnesses.workspaces import PackagesError, ending, printed, task_workspace
from worker.prompts import clip
from worker.sandbox.types import File, Limits

SECONDS = 60


async def run_command(context: RunContext, payload: Json) -> Json:
    skills = [context.skill(payload["skill"])]
    files = {path: File(text.encode(errors="replace")) for path, text in payload["files"].items()}
    try:
        with sandbox_faults():
            async with task_workspace(Files(context), Setup(), {}, skills) as workspace:
                discovery.install(workspace, skills)
                workspace.write(files)
                result = await workspace.run(payload["command"], limits=Limits(seconds=SECONDS))
    except PackagesError as error:  # the meta-skill declared them
        return {"printed": f"[{error}]"}
    end = "" if result.ok else f"\n[The command {ending(result)}.]"
    return {"printed": clip(printed(result) + end, RESULT_CHARACTERS).strip() or "[No output.]"}
