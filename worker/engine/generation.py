"""Having a model write tasks for a skill, a batch a call."""

from collections.abc import Sequence
from contextlib import aclosing

from pydantic import BaseModel, ValidationError

from skillratchet.archive import Archive, generations, skills
from skillratchet.archive.leases import Lease
from skillratchet.archive.tables import Generation, Json
from skillratchet.datasets.task import fold
from skillratchet.settings.generation import WrittenTask
from skillratchet.skills import Skill
from worker.engine import roles
from worker.engine.heartbeat import Heartbeat
from worker.engine.optimizer import MAX_TOKENS, ROOMS
from worker.engine.signals import Fault
from worker.models import Message, ModelError, Reply, Request
from worker.models.client import Model
from worker.prompts import render

TASKS_A_CALL = 10
SPARE_CALLS = 3  # for replies that are unusable, short or repeat earlier tasks


class Batch(BaseModel):
    tasks: list[WrittenTask]


async def generate(archive: Archive, lease: Lease, heartbeat: Heartbeat) -> Json:
    with archive.scope(lease.project_id) as scope:
        asked = generations.get(scope, lease.id)
        skill, tasks = skills.load(scope, asked.version), generations.tasks_of(asked)
        writer = roles.connect(scope, archive, asked.model, 1, lambda _: None)
    async with aclosing(writer.model):
        for _ in range(asked.calls, asked.count // TASKS_A_CALL + 1 + SPARE_CALLS):
            if len(tasks) == asked.count:
                break
            heartbeat.check()
            reply = await _ask(writer.model, asked, skill, tasks)
            new = _new_tasks(reply, tasks)[: asked.count - len(tasks)]
            with archive.scope(lease.project_id, write=True) as scope:
                generations.add_tasks(scope, lease, new, writer.usd(reply))
            tasks += new
    if len(tasks) < asked.count:
        raise Fault("rejected", "The model's replies were unusable, or repeated earlier tasks.")
    return {}


async def _ask(model: Model, asked: Generation, skill: Skill, had: Sequence[WrittenTask]) -> Reply:
    count, rooms = min(TASKS_A_CALL, asked.count - len(had)), list(ROOMS)
    while True:
        text = render(
            "generate", skill=skill, focus=asked.focus, count=count, had=had, room=rooms.pop(0)
        )
        question, schema = Message(role="user", content=text), Batch.model_json_schema()
        try:
            await model.ready()
            return await model.complete(
                Request(messages=(question,), json_schema=schema, max_tokens=MAX_TOKENS)
            )
        except ModelError as error:
            if error.kind != "context" or not rooms:
                raise Fault(error.kind, str(error)) from None


def _new_tasks(reply: Reply, had: Sequence[WrittenTask]) -> list[WrittenTask]:
    try:
        written = Batch.model_validate_json(reply.text).tasks
    except ValidationError:
        return []
    seen = {fold(task.input) for task in had}
    distinct = {fold(task.input): task for task in written if task.complete}
    return [task for key, task in distinct.items() if key not in seen]
