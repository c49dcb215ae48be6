"""A round's train batch, laid out as files."""

from skillratchet.datasets import Task
from skillratchet.skills import Skill
from worker.engine.search import Search
from worker.methods.desk import Allowance, Desk, Sample

TYPE_COLUMNS = ("task_type", "type", "category")


async def sample_batch(search: Search, skill: Skill) -> Desk:
    options, tasks = search.settings.lite, list(search.train.values())
    batch = search.random.sample(tasks, min(options.batch, len(tasks)))
    rollouts = sorted(await search.roll_out([skill], batch), key=lambda rollout: rollout.passed)
    # No model is shown a task's other columns, so the types go by number.
    types = sorted({_type_of(task) for task in tasks})
    samples = [Sample(r, [f"type-{types.index(_type_of(r.task)) + 1}"]) for r in rollouts]
    failed = sum(not rollout.passed for rollout in rollouts)
    search.note(
        "Samples",
        f"{failed} of {len(rollouts)} train tasks failed.",
        [sample.path for sample in samples],
    )
    counts = {"failed": options.read_failed, "passed": options.read_passed}
    return Desk(skill, samples, search.harness, Allowance(counts, 1000 * options.read_kilobytes))


def _type_of(task: Task) -> str:
    columns = {name.casefold(): value for name, value in task.metadata.items()}
    return next((str(columns[name]) for name in TYPE_COLUMNS if name in columns), "")
