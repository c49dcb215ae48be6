"""The harness and the grader that a skill and its data call for. Each choice leaves a note."""

from skillratchet.archive import Scope, datasets, kernels, skills
from skillratchet.archive.datasets import DatasetSummary
from skillratchet.archive.tables import DatasetRow, Version
from skillratchet.errors import BadInputError
from skillratchet.grading import GraderSettings, check_gradable
from skillratchet.settings.harness import EVALS_FOLDER, HARNESS_FILE, PROGRAMS, HarnessSettings
from skillratchet.settings.kernel import TIMED_BACKENDS
from skillratchet.settings.run import NO_SKILL, Metric, RunSettings

KERNEL_TOKENS = 8192  # a kernel is longer than most replies, and a cut one scores zero
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".r")


def choose_harness(
    scope: Scope, request: RunSettings, version: Version, summary: DatasetSummary, notes: list[str]
) -> HarnessSettings:
    harness = request.harness or HarnessSettings()
    if summary.grader.name == "gain":
        return HarnessSettings(name="inner-run", choices="none")
    if harness.name == "inner-run":
        raise BadInputError("The inner-run harness needs a set of optimization tasks.")
    if "kernel" in (harness.name, (request.grader or summary.grader).name):
        return _kernel_harness(scope, request, harness, summary, notes)
    if "name" not in harness.model_fields_set:
        reason = _why_an_agent(harness, version, summary)
        harness = harness.model_copy(update={"name": "agent" if reason else "chat"})
        notes.append(f"Chose the {harness.name} harness{f', as {reason}' if reason else ''}.")
    _check_fit(harness, summary)
    _check_versions(scope, request, harness, version)
    return _with_choices(request, harness, summary, notes)


def check_grader(
    scope: Scope, request: RunSettings, dataset: DatasetRow, notes: list[str]
) -> GraderSettings:
    summary = datasets.summary_of(dataset)
    grader = request.grader or summary.grader
    if grader != summary.grader:
        check_gradable(grader, datasets.tasks(scope, dataset, list(summary.splits)))
    if not request.grader:
        notes.append(f"Chose the {grader.name} grader.")
    if judge_calls(grader, summary) and request.model_for("judge") == request.target:
        notes.append("The target judges its own work. Another model as `judge` is less partial.")
    return grader


def judge_calls(grader: GraderSettings, summary: DatasetSummary) -> float:
    """For a rollout, on average."""
    return {"rubric": 1, "pairwise": 2, "assertions": summary.judged}.get(grader.name, 0)


def choose_metric(request: RunSettings, harness: HarnessSettings) -> Metric:
    if harness.name != "kernel":
        return request.metric
    if request.metric == "hard" and "metric" in request.model_fields_set:
        raise BadInputError("Kernels are scored by their speedup, so leave `metric` out.")
    return "soft"


def _kernel_harness(
    scope: Scope,
    request: RunSettings,
    harness: HarnessSettings,
    summary: DatasetSummary,
    notes: list[str],
) -> HarnessSettings:
    named = harness.name if "name" in harness.model_fields_set else "kernel"
    if {named, (request.grader or summary.grader).name} != {"kernel"}:
        raise BadInputError(
            "The kernel harness and the kernel grader work only together, on kernel problems."
        )
    device = harness.kernel.device or kernels.default_device(scope)
    backend = harness.kernel.backend or TIMED_BACKENDS[device][0]
    if backend not in TIMED_BACKENDS[device]:
        raise BadInputError(
            f"{backend} kernels cannot be timed on {device}, so there would be no speedup to "
            f"score. Ask for {' or '.join(TIMED_BACKENDS[device])}, or use another device."
        )
    notes.append(f"The kernel harness asks for {backend} kernels, and times them on {device}.")
    kernel = harness.kernel.model_copy(update={"device": device, "backend": backend})
    longer = {} if "max_tokens" in harness.model_fields_set else {"max_tokens": KERNEL_TOKENS}
    chosen = harness.model_copy(update={"name": "kernel", "kernel": kernel, **longer})
    _check_fit(chosen, summary)
    return _with_choices(request, chosen, summary, notes)


def _why_an_agent(
    harness: HarnessSettings, version: Version, summary: DatasetSummary
) -> str | None:
    paths = [path.lower() for path in version.manifest if not path.startswith(EVALS_FOLDER)]
    if any(path.startswith("scripts/") or path.endswith(_SCRIPTS) for path in paths):
        return "the skill has scripts"
    if harness.other_skills:
        return "there are other skills to choose from"
    return summary.needs_agent or ("the tasks have input files" if summary.has_files else None)


def _check_fit(harness: HarnessSettings, summary: DatasetSummary) -> None:
    if harness.name == "chat" and (summary.needs_agent or harness.other_skills):
        reason = summary.needs_agent or "it cannot choose among skills"
        raise BadInputError(f"The chat harness cannot run this: {reason}. Use `agent`.")
    if harness.name in PROGRAMS and summary.multi_turn:
        raise BadInputError(
            f"The {harness.name} harness takes one message, and some tasks have several. "
            "Use `agent`, `chat` or `custom`."
        )
    if harness.name != "chat" and (harness.json_schema or isinstance(harness.choices, tuple)):
        raise BadInputError("Only the chat harness can keep to `choices` or a `json_schema`.")


def _check_versions(
    scope: Scope, request: RunSettings, harness: HarnessSettings, version: Version
) -> None:
    for other in filter(None, (*harness.other_skills, harness.frozen_skill)):
        skills.get_version(scope, other)
    if harness.name != "custom":
        return
    folder = skills.get_version(scope, harness.version) if harness.version else version
    if HARNESS_FILE not in folder.manifest:
        raise BadInputError(f"A custom harness's folder must hold {HARNESS_FILE}.")
    if harness.frozen_skill and request.against == NO_SKILL:
        raise BadInputError("With `frozen_skill`, versions are harnesses, so `none` cannot be one.")


def _with_choices(
    request: RunSettings, harness: HarnessSettings, summary: DatasetSummary, notes: list[str]
) -> HarnessSettings:
    if harness.choices != "auto":
        return harness
    # A grader that looks for the answer inside the output expects more than a bare label.
    grader = request.grader or summary.grader
    bare = grader.name == "exact" and not grader.extract
    if not (summary.labels and bare) or harness.json_schema or harness.name != "chat":
        return harness.model_copy(update={"choices": "none"})
    notes.append(
        f"Answers are constrained to the dataset's {len(summary.labels)} labels "
        "(`harness: {choices: none}` lifts that)."
    )
    return harness.model_copy(update={"choices": tuple(summary.labels)})
