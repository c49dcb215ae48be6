"""Several ordinary runs from one request. A tag keeps them together."""

from itertools import product

from pydantic import ValidationError

from skillratchet import submission
from skillratchet.archive import Scope, history, runs
from skillratchet.archive.tables import Json, Run, new_id
from skillratchet.errors import BadInputError, ConflictError, describe_invalid
from skillratchet.settings.groups import MethodComparison, Transfer
from skillratchet.settings.harness import HarnessSettings
from skillratchet.settings.run import NO_SKILL, RunSettings


def comparison_runs(scope: Scope, asked: MethodComparison) -> list[RunSettings]:
    """With no cap on rollouts, each gets the largest that any of the methods would have."""
    shared = asked.settings.model_dump(mode="json", exclude_unset=True)
    each = [shared | {"method": method} for method in dict.fromkeys(asked.methods)]
    cap = max(submission.plan(scope, _checked(one)).settings.max_rollouts or 0 for one in each)
    return [
        _checked(one | {"seed": seed, "max_rollouts": cap})
        for one, seed in product(each, dict.fromkeys(asked.seeds))
    ]


def submit_comparison(scope: Scope, asked: MethodComparison, by: str) -> list[Run]:
    return _submit(scope, comparison_runs(scope, asked), f"compare-{new_id()[:6]}", by)


def transfer_tag(run: Run) -> str:
    return f"transfer-{run.id}"


def submit_transfer(scope: Scope, run: Run, asked: Transfer, by: str) -> list[Run]:
    """The seed against no skill, and the best version, on test. Grader and judge stay the run's."""
    if not run.verdict:
        raise ConflictError("Only a run with a verdict has a best version to transfer.")
    own = runs.settings_of(run)
    assert own.harness
    if own.these_tasks_only or own.is_outer:
        raise BadInputError("Transfer needs a skill, and test tasks that it was not fitted to.")
    if own.harness.frozen_skill and set(asked.harnesses) - {"custom"}:
        raise BadInputError("This run's versions are harnesses, so only the model can vary.")
    shared = own.model_dump(include={"skill", "dataset", "grader", "metric", "repeats", "seed"})
    shared |= {"kind": "evaluate", "split": "test", "judge": own.model_for("judge")}
    shared |= {"concurrency": own.concurrency, "max_usd": asked.max_usd}
    against = {run.best_version: None} | {
        run.seed_version: None if own.harness.frozen_skill else NO_SKILL
    }
    requests = [
        _checked(shared | {"target": target, "harness": _as(own.harness, name)} | side)
        for target in dict.fromkeys(asked.targets or [own.target])
        for name in dict.fromkeys(asked.harnesses or [own.harness.name])
        for side in ({"version": version, "against": other} for version, other in against.items())
    ]
    return _submit(scope, requests, transfer_tag(run), by)


def _as(harness: HarnessSettings, name: str) -> Json:
    """Under another name it keeps its limits, and loses what only it can do."""
    own = {"choices", "json_schema", "version"} if name != harness.name else set()
    return harness.model_dump(exclude=own) | {"name": name}


def _submit(scope: Scope, requests: list[RunSettings], tag: str, by: str) -> list[Run]:
    """In one transaction, so a refusal of one starts none."""
    started = [submission.submit(scope, request, by) for request in requests]
    for run in started:
        history.set_tags(run, [tag])
    return started


def _checked(settings: Json) -> RunSettings:
    try:
        return RunSettings.model_validate(settings)
    except ValidationError as error:
        raise BadInputError(describe_invalid(error.errors())) from None
