"""The harness and the grader that a skill and its data call for. Each choice leaves a note."""

from skillratchet.archive import Scope, datasets
from skillratchet.archive.datasets import DatasetSummary
from skillratchet.archive.tables import DatasetRow
from skillratchet.errors import BadInputError
from skillratchet.grading import GraderSettings, check_gradable
from skillratchet.settings.harness import HarnessSettings
from skillratchet.settings.run import RunSettings


def choose_harness(
    request: RunSettings, summary: DatasetSummary, notes: list[str]
) -> HarnessSettings:
    harness = request.harness or HarnessSettings()
    if not request.harness:
        notes.append(f"Chose the {harness.name} harness.")
    if harness.choices != "auto":
        return harness
    # A grader that looks for the answer inside the output expects more than a bare label.
    grader = request.grader or summary.grader
    bare = grader and grader.name in ("exact", "numeric") and not grader.extract
    if not (summary.labels and bare) or harness.json_schema:
        return harness.model_copy(update={"choices": "none"})
    notes.append(
        f"Answers are constrained to the dataset's {len(summary.labels)} labels "
        "(`harness: {choices: none}` lifts that)."
    )
    return harness.model_copy(update={"choices": tuple(summary.labels)})


def check_grader(
    scope: Scope, request: RunSettings, dataset: DatasetRow, notes: list[str]
) -> GraderSettings:
    summary = datasets.summary_of(dataset)
    grader = request.grader or summary.grader
    if grader is None:
        raise BadInputError("The answers are prose. Name a grader, such as f1 or contains.")
    if grader != summary.grader:
        check_gradable(grader, datasets.tasks(scope, dataset, list(summary.splits)))
    if not request.grader:
        notes.append(f"Chose the {grader.name} grader.")
    return grader
