"""Whether agents loaded the skill when they should."""

from fastapi import APIRouter

from app.dependencies import ScopeDep
from skillratchet.archive import runs, triggers
from skillratchet.archive.triggers import VersionTriggers

router = APIRouter(prefix="/runs/{id}", tags=["rollouts"])


@router.get("/triggers")
def get_trigger_scores(id: str, scope: ScopeDep) -> list[VersionTriggers]:
    """Precision, recall and F1 on the tasks that say whether the skill should be loaded."""
    return triggers.scores(scope, runs.get(scope, id))
