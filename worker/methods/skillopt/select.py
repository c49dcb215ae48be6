"""Select: the optimizer ranks the pool, and the learning rate says how many edits stay."""

from math import cos, pi

from pydantic import BaseModel, Field

from skillratchet.records import EditRecord
from skillratchet.settings.methods import SkillOptSettings
from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.proposals import in_brief
from worker.methods.skillopt.state import State


class Ranking(BaseModel):
    selected_indices: list[int] = Field(description="The most useful edit first.")


class FreeRanking(Ranking):
    learning_rate: int = Field(description="How many of the edits to apply.")


def learning_rate(options: SkillOptSettings, step: int, steps: int) -> int:
    """For the update numbered `step`, from 0, of `steps` in the whole run."""
    progress = step / max(steps - 1, 1)
    left = {"cosine": (1 + cos(pi * progress)) / 2, "linear": 1 - progress}
    least = min(options.min_learning_rate, options.learning_rate)
    return round(least + (options.learning_rate - least) * left.get(options.lr_scheduler, 1))


async def select(
    search: Search, state: State, skill: Skill, pool: list[EditRecord]
) -> list[EditRecord]:
    options = search.settings.skillopt
    per_epoch = options.steps_per_epoch(len(search.train))
    step = (state.epoch - 1) * per_epoch + state.step
    rate, order = learning_rate(options, step, options.num_epochs * per_epoch), range(len(pool))
    rewrites = options.skill_update_mode == "full_rewrite_minibatch"
    free = options.lr_scheduler == "autonomous" and not rewrites
    ranked: list[int] = []
    if len(pool) > (0 if free else rate):
        shape = FreeRanking if free else Ranking
        if reply := await search.optimizer.ask(
            "skillopt/rank",
            shape,
            skill=skill,
            state=state,
            edits=pool,
            rate=None if free else rate,
        ):
            ranked = [index for index in dict.fromkeys(reply.selected_indices) if index in order]
            rate = max(reply.learning_rate, 0) if isinstance(reply, FreeRanking) else rate
    chosen = (ranked or list(order))[:rate]
    edits, others = [pool[i] for i in chosen], [pool[i] for i in order if i not in chosen]
    for edit in others:
        edit.fate, edit.detail = "not_selected", f"The learning rate was {rate}."
    search.step.edits += edits + others
    summary = f"{len(edits)} of {len(pool)} edits stay."
    search.note("Select", summary, {"learning_rate": rate, "edits": [*map(in_brief, edits)]})
    return edits
