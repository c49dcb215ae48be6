"""Skills and their immutable versions."""

from collections.abc import Collection, Sequence

from skillratchet.archive import blobs
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.sql import insert_new
from skillratchet.archive.tables import SkillRow, Version
from skillratchet.skills import Skill, SkillFile


def upload(scope: Scope, skill: Skill, parent: str | None = None) -> SkillRow:
    """Store a person's version under the skill of its name, as that skill's latest."""
    latest = {"description": skill.description, "version": skill.hash}
    insert_new(
        scope.session, SkillRow, [{"project_id": scope.project_id, "name": skill.name, **latest}]
    )
    row = named(scope, skill.name)
    previous = row.version if row.version != skill.hash else None
    store_version(scope, row.id, skill, parent or previous)
    row.description, row.version = skill.description, skill.hash
    return row


def store_version(
    scope: Scope, skill_id: str, skill: Skill, parent: str | None, run_id: str | None = None
) -> None:
    hashes = blobs.store(scope, (file.content for file in skill.files.values()))
    manifest = {
        path: {"blob": blob, "executable": file.executable}
        for (path, file), blob in zip(skill.files.items(), hashes, strict=True)
    }
    row = {
        "project_id": scope.project_id,
        "hash": skill.hash,
        "skill_id": skill_id,
        "parent": parent,
        "run_id": run_id,
        "manifest": manifest,
        "tokens": skill.tokens,
    }
    insert_new(scope.session, Version, [row])


def get(scope: Scope, id: str) -> SkillRow:
    return scope.get(SkillRow, f"skill {id!r}", SkillRow.id == id)


def named(scope: Scope, name: str) -> SkillRow:
    return scope.get(SkillRow, f"skill named {name!r}", SkillRow.name == name)


def page(scope: Scope, window: Window) -> Page[SkillRow]:
    return scope.page(scope.select(SkillRow), window, SkillRow.name)


def get_version(scope: Scope, version: str) -> Version:
    return scope.get(Version, f"version {version!r}", Version.hash == version)


def versions(scope: Scope, skill: SkillRow, window: Window) -> Page[Version]:
    query = scope.select(Version).where(Version.skill_id == skill.id)
    return scope.page(query, window, Version.created_at.desc(), Version.hash)


def load(scope: Scope, version: str) -> Skill:
    return _with_files(scope, [get_version(scope, version)])[version]


def load_many(scope: Scope, versions: Collection[str]) -> dict[str, Skill]:
    """Those that exist, in two queries."""
    rows = scope.session.scalars(scope.select(Version).where(Version.hash.in_(versions)))
    return _with_files(scope, rows.all())


def _with_files(scope: Scope, rows: Sequence[Version]) -> dict[str, Skill]:
    contents = blobs.load(scope, {entry["blob"] for row in rows for entry in row.manifest.values()})
    return {
        row.hash: Skill(
            {
                path: SkillFile(contents[entry["blob"]], entry["executable"])
                for path, entry in row.manifest.items()
            }
        )
        for row in rows
    }
