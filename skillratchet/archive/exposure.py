"""Which datasets may have shaped a version. Deleting a run does not undo what it saw."""

from sqlalchemy import select

from skillratchet.archive.scope import Scope
from skillratchet.archive.tables import DeletedRun, Run, Version


def datasets_behind(scope: Scope, version: Version) -> dict[str, bool]:
    """Those of its skill's earlier searches, and whether one was fitted to the test tasks too.

    A person's upload can build on any earlier result, so its parent alone would say too little.
    """
    found: dict[str, bool] = {}
    # Runs first: one that is deleted between the two queries is then in the second.
    for table, fitted in (
        (Run, Run.settings["these_tasks_only"].as_boolean()),
        (DeletedRun, DeletedRun.these_tasks_only),
    ):
        earlier = select(table.dataset_id, fitted).where(
            table.skill_id == version.skill_id,
            table.kind == "optimize",
            table.created_at < version.created_at,
        )
        for dataset_id, to_test in scope.session.execute(earlier):
            found[dataset_id] = found.get(dataset_id) or bool(to_test)
    return found
