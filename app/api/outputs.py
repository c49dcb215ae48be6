"""What agents left behind: their files, and whether they loaded the skill."""

from fastapi import APIRouter, Response

from app.api.replies import attachment
from app.dependencies import ScopeDep
from skillratchet.archive import blobs, runs, triggers
from skillratchet.archive.triggers import VersionTriggers
from skillratchet.errors import NotFoundError
from skillratchet.outcome import Outcome

router = APIRouter(prefix="/runs/{id}", tags=["rollouts"])


class Download(Response):
    media_type = "application/octet-stream"  # an agent wrote it, so no browser may render it


@router.get("/rollouts/{key}/files/{path:path}", response_class=Download)
def download_output_file(id: str, key: str, path: str, scope: ScopeDep) -> Download:
    _, outcome = runs.sample_with_outcome(scope, runs.get(scope, id), key)
    if not (file := outcome and Outcome.model_validate(outcome).files.get(path)):
        raise NotFoundError(f"This rollout wrote no file {path!r}.")
    content = blobs.load(scope, [file.blob])[file.blob]
    return Download(content, headers=attachment(path.rpartition("/")[2]))


@router.get("/triggers")
def get_trigger_scores(id: str, scope: ScopeDep) -> list[VersionTriggers]:
    """Precision, recall and F1 on the tasks that say whether the skill should be loaded."""
    return triggers.scores(scope, runs.get(scope, id))
