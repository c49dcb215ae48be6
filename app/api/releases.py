"""Releases. A good score deploys nothing: a named person does."""

from datetime import datetime

from fastapi import APIRouter

from app.api.replies import Listing, View, ZipResponse, listing, zipped
from app.dependencies import CallerDep, ScopeDep, WindowDep
from app.review import Review, review
from skillratchet.archive import events, releases, skills
from skillratchet.errors import ConflictError, NotFoundError
from skillratchet.settings.team import NewRelease

router = APIRouter(tags=["releases"])


class ReleaseView(View):
    skill_id: str
    number: int
    version: str
    run_id: str | None
    fallback: int | None
    is_rollback: bool
    approved_by: str
    note: str
    created_at: datetime


@router.get("/skills/{id}/review")
def review_version(id: str, version: str, scope: ScopeDep, run: str | None = None) -> Review:
    return review(scope, skills.get(scope, id), version, run)


@router.post("/skills/{id}/releases", status_code=201)
def release(id: str, body: NewRelease, scope: ScopeDep, caller: CallerDep) -> ReleaseView:
    skill = skills.get(scope, id)
    found = review(scope, skill, body.version, body.run)
    concerns = " ".join(found.concerns)
    if concerns and not body.despite_concerns:
        raise ConflictError(f"{concerns} To release it all the same, set despite_concerns.")
    run_id = found.run.id if found.run else None
    made = releases.create(scope, skill, body.version, run_id, caller.name, body.note)
    action = f"approved and released {skill.name} {made.version[:8]}"
    action += f", despite this: {concerns}" if concerns else ""
    events.record(scope, caller.name, action, f"skills/{id}")
    return ReleaseView.model_validate(made)


@router.get("/skills/{id}/releases")
def list_releases(id: str, scope: ScopeDep, window: WindowDep) -> Listing[ReleaseView]:
    """The first is the one in use."""
    found = releases.page(scope, skills.get(scope, id), window)
    return listing(found, window, ReleaseView.model_validate)


@router.post("/skills/{id}/releases/{number}/rollback", status_code=201)
def roll_back(id: str, number: int, scope: ScopeDep, caller: CallerDep) -> ReleaseView:
    """Undo the release in use, with a new release of the version before it."""
    skill = skills.get(scope, id)
    made = releases.roll_back(scope, skill, number, caller.name)
    action = f"rolled {skill.name} back to {made.version[:8]}"
    events.record(scope, caller.name, action, f"skills/{id}")
    return ReleaseView.model_validate(made)


@router.get("/released/{name}")
def get_released(name: str, scope: ScopeDep) -> ReleaseView:
    """The release in use of the skill of this name."""
    if not (current := releases.current(scope, skills.named(scope, name))):
        raise NotFoundError(f"No version of {name!r} has been released.")
    return ReleaseView.model_validate(current)


@router.get("/released/{name}/skill.zip", response_class=ZipResponse)
def download_released(name: str, scope: ScopeDep) -> ZipResponse:
    return zipped(skills.load(scope, get_released(name, scope).version))
