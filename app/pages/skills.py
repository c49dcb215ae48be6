"""Skills: their files, versions and releases."""

from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from app import lineage
from app.api import releases as releases_api
from app.api import skills as api
from app.dependencies import ArchiveDep, CallerDep, ScopeDep
from app.pages.screen import PageDep, ScreenDep
from app.run_report import diff_between
from skillratchet.archive import releases, results, skills
from skillratchet.archive.scope import Window
from skillratchet.errors import NotFoundError
from skillratchet.settings.team import FileChange, NewRelease
from skillratchet.skills import SKILL_MD, check_skill

router = APIRouter()
router.get("/versions/{version}/skill.zip")(api.download_version)

LATEST_RELEASES = Window(20)
BROKEN_SHOWN = 100


@router.get("/skills")
def skills_page(screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    found = skills.page(scope, window)
    released = releases.in_use(scope, [skill.id for skill in found.items])
    return screen.show("skills", found=found, released=released, window=window)


@router.post("/skills")
def upload(file: UploadFile, screen: ScreenDep, archive: ArchiveDep, caller: CallerDep) -> Response:
    return screen.go(f"/skills/{api.upload_skill(file, archive, caller).id}")


@router.get("/skills/{id}")
def skill_page(
    id: str,
    screen: ScreenDep,
    scope: ScopeDep,
    window: PageDep,
    version: str = "",
    path: str = SKILL_MD,
    edit: bool = False,
) -> Response:
    skill = skills.get(scope, id)
    row = skills.get_version(scope, version or skill.version)
    content = skills.load(scope, row.hash)
    if path not in content.files:
        raise NotFoundError(f"This version has no file {path!r}.")
    versions = skills.versions(scope, skill, window)
    parents = {each.hash: each.parent for each in reversed(versions.items)}
    return screen.show(
        "skill",
        skill=skill,
        version=row,
        content=content,
        path=path,
        edit=edit,
        findings=check_skill(content),
        versions=versions,
        window=window,
        by_hash={each.hash: each for each in versions.items},
        lineage=lineage.chains(parents, row.hash),
        releases=releases.page(scope, skill, LATEST_RELEASES).items,
    )


@router.post("/skills/{id}/versions")
def edit_file(
    id: str,
    body: Annotated[FileChange, Form()],
    screen: ScreenDep,
    archive: ArchiveDep,
    caller: CallerDep,
) -> Response:
    version = api.edit_skill(id, body, archive, caller).version
    return screen.go(f"/skills/{id}/diff?old={body.parent}&new={version}")


@router.get("/skills/{id}/diff")
def diff_page(id: str, old: str, new: str, screen: ScreenDep, scope: ScopeDep) -> Response:
    skill, diff = skills.get(scope, id), diff_between(scope, old, new)
    known = [version.hash for version in skills.versions(scope, skill, Window(200)).items]
    choices = list(dict.fromkeys([*known, old, new]))
    return screen.show("diff", skill=skill, old=old, new=new, diff=diff, choices=choices)


@router.get("/skills/{id}/release")
def release_page(
    id: str, version: str, screen: ScreenDep, scope: ScopeDep, run: str | None = None
) -> Response:
    review = releases_api.review_version(id, version, scope, run)
    old = review.released or (review.run.seed_version if review.run else version)
    diff = diff_between(scope, old, version)
    dataset = review.run.settings.dataset if review.run else ""
    broken = results.tasks_by_id(scope, dataset, review.broken[:BROKEN_SHOWN])
    return screen.show(
        "release", skill=skills.get(scope, id), review=review, diff=diff, broken=broken
    )


@router.post("/skills/{id}/releases")
def release(
    id: str,
    body: Annotated[NewRelease, Form()],
    screen: ScreenDep,
    scope: ScopeDep,
    caller: CallerDep,
) -> Response:
    made = releases_api.release(id, body, scope, caller)
    return screen.go(f"/skills/{id}?version={made.version}")


@router.post("/skills/{id}/releases/{number}/rollback")
def roll_back(
    id: str, number: int, screen: ScreenDep, scope: ScopeDep, caller: CallerDep
) -> Response:
    made = releases_api.roll_back(id, number, scope, caller)
    return screen.go(f"/skills/{id}?version={made.version}")
