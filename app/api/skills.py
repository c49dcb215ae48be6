"""Skills, their versions and the differences between them."""

from datetime import datetime

from fastapi import APIRouter, UploadFile

from app.api.replies import Listing, View, ZipResponse, listing, zipped
from app.dependencies import ArchiveDep, Caller, CallerDep, ScopeDep, WindowDep
from app.run_report import diff_between
from skillratchet.archive import Archive, events, skills
from skillratchet.errors import BadInputError
from skillratchet.settings.team import FileChange
from skillratchet.skills import FileDiff, Finding, Skill, SkillFile, check_skill, load_skill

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


class FileView(View):
    path: str
    size: int
    executable: bool
    text: str | None  # None for a binary file


class VersionDetail(VersionView):
    files: list[FileView]
    findings: list[Finding]


@router.post("/skills", status_code=201)
def upload_skill(file: UploadFile, archive: ArchiveDep, caller: CallerDep) -> UploadedSkill:
    """A zip or a Markdown file. It becomes the latest version of the skill of its name."""
    skill = load_skill(file.filename or "SKILL.md", file.file.read())
    return _store(archive, caller, "uploaded", skill, None)


@router.post("/skills/{id}/versions", status_code=201)
def edit_skill(id: str, body: FileChange, archive: ArchiveDep, caller: CallerDep) -> UploadedSkill:
    """A new version: the parent, with one text file replaced or added."""
    with archive.scope(caller.project_id) as scope:
        name, parent = skills.get(scope, id).name, skills.load(scope, body.parent)
    old = parent.files.get(body.path, SkillFile(b""))
    newline = "\r\n" if b"\r\n" in old.content else "\n"  # a browser's form has its own
    content = body.content.replace("\r\n", "\n").replace("\n", newline).encode(errors="replace")
    edited = Skill({**parent.files, body.path: SkillFile(content, old.executable)})
    if error := edited.front_matter.error:
        raise BadInputError(f"Line {error.line} is not valid YAML: {error.problem}.")
    if edited.name != name:
        raise BadInputError(
            f"The front matter must keep `name: {name}`. Upload a new skill instead."
        )
    if edited == parent:
        raise BadInputError("Nothing was changed.")
    return _store(archive, caller, "edited", edited, body.parent)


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


@router.get("/versions/{version}")
def get_version(version: str, scope: ScopeDep) -> VersionDetail:
    row, skill = skills.get_version(scope, version), skills.load(scope, version)
    files = [
        FileView(path=path, size=len(file.content), executable=file.executable, text=file.text)
        for path, file in skill.files.items()
    ]
    return VersionDetail(
        **dict(VersionView.model_validate(row)), files=files, findings=check_skill(skill)
    )


@router.get("/versions/{version}/skill.zip", response_class=ZipResponse)
def download_version(version: str, scope: ScopeDep) -> ZipResponse:
    return zipped(skills.load(scope, version))


@router.get("/versions/{version}/diff")
def diff_versions(version: str, against: str, scope: ScopeDep) -> list[FileDiff]:
    """What changed from the version `against` to this one."""
    return diff_between(scope, against, version)


def _store(
    archive: Archive, caller: Caller, verb: str, skill: Skill, parent: str | None
) -> UploadedSkill:
    findings = check_skill(skill)  # a large skill takes seconds, which must not block writers
    with archive.scope(caller.project_id, write=True) as scope:
        stored = SkillView.model_validate(skills.upload(scope, skill, parent))
        action = f"{verb} {stored.name} {stored.version[:8]}"
        events.record(scope, caller.name, action, f"skills/{stored.id}")
    return UploadedSkill(**dict(stored), findings=findings)
