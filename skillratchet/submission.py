"""Turning a request into a run. All that can be refused before any spend is refused here."""

from dataclasses import dataclass
from math import ceil, inf
from statistics import fmean

from skillratchet import meta_skill
from skillratchet.archive import Scope, connections, datasets, runs, skills
from skillratchet.archive.datasets import DatasetSummary
from skillratchet.archive.tables import DatasetRow, Run, Version
from skillratchet.choices import check_grader, choose_harness, choose_metric, judge_calls
from skillratchet.datasets import SPLITS, Split
from skillratchet.errors import BadInputError, ConflictError
from skillratchet.harness_runs import harness_as_skill
from skillratchet.hashing import content_key
from skillratchet.prices import Price
from skillratchet.records import Estimate, Report
from skillratchet.settings.run import NO_SKILL, RunSettings

FEW_TEST_TASKS = 30  # below this, one rollout a task is mostly noise
LEAST_FRESH_REPEATS = 5  # behind a verdict on these tasks only
ROLLOUTS_FOR_A_STEP = 100
ROLLOUTS_PER_REFLECTION = 50
REFLECTION_TOKENS = (16, 600)  # traces read, tokens written
JUDGE_TOKENS = (150, 30)  # the least that a question adds to the trace, and its answer
_NEEDED: list[Split] = ["train", "val", "test"]  # by an optimization


@dataclass(frozen=True)
class Plan:
    settings: RunSettings  # with every default resolved
    report: Report


def submit(
    scope: Scope, request: RunSettings, created_by: str, idempotency_key: str | None = None
) -> Run:
    request_hash = content_key(request)
    if idempotency_key and (earlier := runs.with_idempotency_key(scope, idempotency_key)):
        if earlier.request_hash != request_hash:
            raise ConflictError("This Idempotency-Key was used with another request.")
        return earlier
    planned = plan(scope, request)
    settings, optimizes = planned.settings, request.kind == "optimize"
    if settings.infinity.meta_skill:  # the bundled one is stored when it is first needed
        meta_skill.stored(scope)
    run = Run(
        skill_id=settings.skill,
        dataset_id=settings.dataset,
        kind=settings.kind,
        method=settings.method if optimizes else None,
        target=settings.target,
        settings=settings.model_dump(mode="json"),
        created_by=created_by,
        idempotency_key=idempotency_key,
        request_hash=request_hash,
        phase="pilot" if optimizes else "evaluation",
        seed_version=settings.version,
        best_version=settings.version,
        report=planned.report.model_dump(mode="json"),
    )
    return runs.create(scope, run)


def plan(scope: Scope, request: RunSettings) -> Plan:
    """What the run would do and cost. Stores nothing."""
    request = harness_as_skill(scope, request)
    skill, dataset = skills.get(scope, request.skill), datasets.get(scope, request.dataset)
    version = skills.get_version(scope, request.version or skill.version)
    if version.skill_id != skill.id:
        raise BadInputError(f"That version is not one of the skill {skill.name!r}.")
    summary = datasets.summary_of(dataset)
    notes = [] if request.these_tasks_only else list(summary.warnings)  # mostly about splits
    scored = _scored_tasks(scope, request, dataset, version, notes)
    harness = choose_harness(scope, request, version, summary, notes)
    settings = request.model_copy(
        update={
            "version": version.hash,
            "harness": harness,
            "metric": choose_metric(request, harness),
            "grader": check_grader(scope, request, dataset, notes),
        }
    )
    sizes = dict.fromkeys(_NEEDED, scored) if request.these_tasks_only else {}
    counts = {
        "infinity": meta_skill.resolved(scope, settings, notes),
        "repeats": request.repeats or _repeats(settings, scored),
        "max_rollouts": _max_rollouts(settings, summary.splits | sizes, notes),
    }
    settings = settings.model_copy(update=counts)
    if summary.constant_score and summary.labels:
        notes.append(
            f"Always answering {summary.constant_answer!r} scores {summary.constant_score:.0%}."
        )
    estimate = _estimate(scope, settings, summary, version, scored)
    if settings.is_outer:
        _estimate_inner_runs(scope, settings, dataset, estimate, notes)
    return Plan(settings, Report(notes=notes, estimate=estimate))


def _scored_tasks(
    scope: Scope, request: RunSettings, dataset: DatasetRow, version: Version, notes: list[str]
) -> int:
    """How many tasks the verdict, or the evaluation, will rest on."""
    sizes = datasets.summary_of(dataset).splits
    if request.these_tasks_only:
        notes.append("Splits are ignored, so the verdict says nothing of any other task.")
        return sum(sizes.values())
    needed = _NEEDED if request.kind == "optimize" else [request.split]
    if missing := [split for split in needed if not sizes.get(split)]:
        way_out = " To fit these tasks alone, set `these_tasks_only`." * (
            request.kind == "optimize"
        )
        raise BadInputError(
            f"The dataset {dataset.name!r} has no {' or '.join(missing)} tasks.{way_out}"
        )
    versions = [version]
    if request.against and request.against != NO_SKILL:
        versions.append(skills.get_version(scope, request.against))
    if needed[-1] != "test":
        return sizes[request.split]
    unseen = len(datasets.unseen_tests(scope, dataset, versions))
    if not unseen:
        raise BadInputError("Earlier runs of this skill trained on every test task. Add new ones.")
    if seen := sizes["test"] - unseen:
        notes.append(f"{seen} test tasks are left out: earlier runs of this skill trained on them.")
    return unseen


def _repeats(settings: RunSettings, scored: int) -> int:
    if settings.these_tasks_only:
        enough = 1 if settings.is_outer else ceil(FEW_TEST_TASKS / scored)
        return max(enough, LEAST_FRESH_REPEATS)
    few = settings.kind == "optimize" and scored < FEW_TEST_TASKS
    return 3 if few and not settings.is_outer else 1


def _max_rollouts(request: RunSettings, sizes: dict[Split, int], notes: list[str]) -> int | None:
    if request.kind == "evaluate":
        return request.max_rollouts
    searchable = sizes["train"] + sizes["val"]
    if request.is_outer:
        tasks = sizes["train"] if request.these_tasks_only else searchable
        return request.max_rollouts or request.infinity.inner_runs(
            tasks + sizes.get("regression", 0)
        )
    needed = request.rollouts_needed(sizes)
    rollouts = (
        request.max_rollouts
        or needed
        or min(max(5 * searchable, 400), 4000) + 8 * sizes.get("regression", 0)
    )
    if needed and rollouts < needed:
        notes.append(f"{request.method} may take {needed} rollouts, so the cap can cut it short.")
    if rollouts < min(2 * ROLLOUTS_FOR_A_STEP, needed or inf):
        notes.append(f"{rollouts} rollouts afford one step at most. Expect little from it.")
    return rollouts


def _estimate(
    scope: Scope, settings: RunSettings, summary: DatasetSummary, version: Version, scored: int
) -> Estimate:
    sides = 2 if settings.kind == "optimize" or settings.against else 1
    final = scored * sides * (settings.repeats or 1)
    search = (settings.max_rollouts or 0) if settings.kind == "optimize" else 0
    if settings.kind == "evaluate" and final > (settings.max_rollouts or final):
        raise BadInputError(f"This evaluation takes {final} rollouts, more than max_rollouts.")
    prices = {role: _price(scope, settings, settings.model_for(role)) for role in settings.roles}
    if (target := prices["target"]) is None or None in prices.values():
        return Estimate(search_rollouts=search, test_rollouts=final)
    trace = summary.prompt_tokens + summary.answer_tokens
    rollout = target.cost(
        round(version.tokens + summary.prompt_tokens), round(summary.answer_tokens)
    )
    if (judge := prices.get("judge")) and settings.grader:
        read, written = JUDGE_TOKENS
        rollout += judge_calls(settings.grader, summary) * judge.cost(round(read + trace), written)
    if settings.max_usd and final * rollout > settings.max_usd:
        raise BadInputError(
            f"A cap of ${settings.max_usd:g} is too small: the {final} rollouts that the "
            f"result rests on cost at least ${final * rollout:.4g}."
        )
    usd = (search + final) * rollout
    if optimizer := prices.get("optimizer"):
        traces, written = REFLECTION_TOKENS
        reflection = optimizer.cost(round(version.tokens + traces * trace), written)
        usd += reflection * search / ROLLOUTS_PER_REFLECTION
    return Estimate(search_rollouts=search, test_rollouts=final, usd=usd)


def _estimate_inner_runs(
    scope: Scope, outer: RunSettings, dataset: DatasetRow, estimate: Estimate, notes: list[str]
) -> None:
    """Each is planned now, so that one which cannot run is refused before any spend."""
    if outer.against == NO_SKILL or (outer.kind == "optimize" and outer.method != "infinity"):
        raise BadInputError("Optimization tasks take a meta-skill, and the method `infinity`.")
    assert outer.version
    plans = [
        plan(scope, meta_skill.inner_settings(outer, task.optimization, outer.version, 0))
        for task in datasets.tasks(scope, dataset, SPLITS)
        if task.optimization
    ]
    each = [planned.report.estimate for planned in plans if planned.report.estimate]
    count = estimate.search_rollouts + estimate.test_rollouts
    size = fmean(inner.search_rollouts + inner.test_rollouts for inner in each)
    if estimate.usd is not None:
        estimate.usd = count * fmean(inner.usd or 0 for inner in each)
    notes.append(
        f"A rollout here is an inner run, of up to about {size:,.0f} rollouts of its own: "
        f"at most about {count * size:,.0f} in all. Dollars and minutes cover the inner runs."
    )


def _price(scope: Scope, settings: RunSettings, model: str) -> Price | None:
    price = connections.price_of(*connections.resolve(scope, model))
    if price is None and settings.max_usd:
        raise BadInputError(
            f"A dollar cap cannot be kept: {model} has no known price. "
            "Set one on its connection, or cap rollouts or minutes instead."
        )
    return price
