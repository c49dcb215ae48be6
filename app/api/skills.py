"""Skills, their versions and the differences between them."""

from datetime import datetime

from fastapi import APIRouter, UploadFile

from app.api.replies import Listing, View, ZipResponse, listing, zipped
from app.dependencies import ScopeDep, WindowDep
from skillratchet.archive import skills
from skillratchet.skills import FileDiff, Finding, check_skill, diff_skills, load_skill

router = APIRouter(tags=["skills"])


class SkillView(View):
    id: str
    name: str
    description: str
    version: str
    created_at: datetime


class UploadedSkill(SkillView):
    findings: list[Finding]


class VersionView(View):
    hash: str
    skill_id: str
    parent: str | None
    run_id: str | None
    tokens: int
    created_at: datetime


@router.post("/skills", status_code=201)
def upload_skill(file: UploadFile, scope: ScopeDep) -> UploadedSkill:
    """A zip or a Markdown file. It becomes the latest version of the skill of its name."""
    skill = load_skill(file.filename or "SKILL.md", file.file.read())
    findings = check_skill(skill)
    stored = SkillView.model_validate(skills.upload(scope, skill))
    return UploadedSkill(**stored.model_dump(), findings=findings)


@router.get("/skills")
def list_skills(scope: ScopeDep, window: WindowDep) -> Listing[SkillView]:
    return listing(skills.page(scope, window), window, SkillView.model_validate)


@router.get("/skills/{id}")
def get_skill(id: str, scope: ScopeDep) -> SkillView:
    return SkillView.model_validate(skills.get(scope, id))


@router.get("/skills/{id}/versions")
def list_versions(id: str, scope: ScopeDep, window: WindowDep) -> Listing[VersionView]:
    found = skills.versions(scope, skills.get(scope, id), window)
    return listing(found, window, VersionView.model_validate)


@router.get("/versions/{version}/skill.zip", response_class=ZipResponse)
def download_version(version: str, scope: ScopeDep) -> ZipResponse:
    return zipped(skills.load(scope, version))


@router.get("/versions/{version}/diff")
def diff_versions(version: str, against: str, scope: ScopeDep) -> list[FileDiff]:
    """What changed from the version `against` to this one."""
    return diff_skills(skills.load(scope, against), skills.load(scope, version))
