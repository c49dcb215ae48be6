"""The four edit operations, and what becomes of each edit."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict

from skillratchet.errors import BadInputError
from skillratchet.skills import splicing
from skillratchet.skills.front_matter import parse_front_matter, quote_values
from skillratchet.skills.packing import check_path, is_litter
from skillratchet.skills.regions import LOCK, Region, Span, append_position, guarded_text, overlaps
from skillratchet.skills.skill import SKILL_MD, Skill, SkillFile

_PROSE = (".md", ".markdown")


class Edit(BaseModel):
    """One change to one file. Append adds a missing file; delete with no target removes one."""

    model_config = ConfigDict(frozen=True)

    op: Literal["append", "insert_after", "replace", "delete"]
    path: str = SKILL_MD
    target: str = ""
    content: str = ""
    reason: str = ""
    evidence: tuple[str, ...] = ()


class Fate(StrEnum):
    applied = "applied"
    target_missing = "target_missing"
    target_ambiguous = "target_ambiguous"
    protected = "protected"
    duplicate = "duplicate"
    no_change = "no_change"
    invalid = "invalid"


class _RefusedError(Exception):
    def __init__(self, fate: Fate) -> None:
        self.fate = fate


def apply_edit(skill: Skill, edit: Edit, protected: Sequence[Region] = ()) -> tuple[Skill, Fate]:
    """The edited skill, or the same skill and the reason why the edit was not applied."""
    try:
        edited = _edited_skill(skill, edit, protected)
    except _RefusedError as refusal:
        return skill, refusal.fate
    except (BadInputError, UnicodeEncodeError):
        return skill, Fate.invalid
    return (skill, Fate.no_change) if edited == skill else (edited, Fate.applied)


def apply_edits(
    skill: Skill, edits: Iterable[Edit], protected: Sequence[Region] = ()
) -> tuple[Skill, list[Fate]]:
    """Apply in order. Each edit sees the result of those before it."""
    fates = []
    for edit in edits:
        skill, fate = apply_edit(skill, edit, protected)
        fates.append(fate)
    return skill, fates


def _refuse_if(condition: object, fate: Fate) -> None:
    if condition:
        raise _RefusedError(fate)


def _edited_skill(skill: Skill, edit: Edit, protected: Sequence[Region]) -> Skill:
    path = edit.path.removeprefix("./")
    check_path(path)
    _refuse_if(is_litter(path) or "\0" in edit.content, Fate.invalid)
    files = dict(skill.files)
    _refuse_if(path not in files and edit.op != "append", Fate.target_missing)
    if edit.op == "delete" and not edit.target:
        _refuse_if(path == SKILL_MD, Fate.invalid)
        removed = files.pop(path).content.decode(errors="replace")
        _refuse_if(any(region.spans(removed) for region in (LOCK, *protected)), Fate.protected)
    else:
        file = files.get(path, SkillFile(b"", executable=edit.content.startswith("#!")))
        edited = _edited_file(file, edit.model_copy(update={"path": path}), protected)
        _refuse_if(path not in files and not edited.content, Fate.no_change)
        files[path] = edited
    return Skill(files)


def _edited_file(file: SkillFile, edit: Edit, protected: Sequence[Region]) -> SkillFile:
    if (saved := file.text) is None:
        raise _RefusedError(Fate.invalid)
    newline = "\r\n" if saved.count("\r\n") == saved.count("\n") > 0 else "\n"
    old = saved.replace(newline, "\n")
    new = _edited_text(old, edit, protected)
    if edit.path == SKILL_MD:
        new = _with_valid_front_matter(old, new)
    regions = (LOCK, *protected)
    _refuse_if(guarded_text(old, regions) != guarded_text(new, regions), Fate.protected)
    return SkillFile(new.replace("\n", newline).encode(), file.executable)


def _edited_text(text: str, edit: Edit, protected: Sequence[Region]) -> str:
    content = edit.content.replace("\r\n", "\n")
    prose = edit.path.lower().endswith(_PROSE)
    if edit.op == "append":
        return _added(text, append_position(text, protected), content, prose)
    target = edit.target.replace("\r\n", "\n")
    start, end = _only_match(text, target)
    if edit.op == "insert_after":
        position = splicing.line_end(text, len(text[:end].rstrip()))
        _refuse_if(overlaps(text, (position, position), (LOCK, *protected)), Fate.protected)
        return _added(text, position, content, prose)
    _refuse_if(overlaps(text, (start, end), (LOCK, *protected)), Fate.protected)
    if edit.op == "delete" or not content:
        return splicing.remove(text, (start, end))
    if text[start:end] != target:  # a loose match leaves the spacing around it in place
        content = content.strip()
    _refuse_if(content != target and target in content and content in text, Fate.duplicate)
    return text[:start] + content + text[end:]


def _only_match(text: str, target: str) -> Span:
    spans = splicing.find(text, target)
    _refuse_if(not spans, Fate.target_missing)
    _refuse_if(len(spans) > 1, Fate.target_ambiguous)
    return spans[0]


def _added(text: str, position: int, content: str, prose: bool) -> str:
    content = content.rstrip().lstrip("\n")
    _refuse_if(not content, Fate.no_change)
    rest = text[position:]
    position += len(rest) - len(rest.lstrip(" \t"))
    if prose:
        _refuse_if(splicing.already_holds(text, content), Fate.duplicate)
    else:  # code repeats lines on purpose, so only a neighbour is a duplicate
        above, below = f"\n{text[:position]}", f"{text[position:]}\n"
        repeated = above.endswith(f"\n{content}") or below.startswith(f"\n{content}\n")
        _refuse_if(repeated, Fate.duplicate)
    following = text[position + 1 : splicing.line_end(text, position + 1)].strip()
    ends_block = not following or following.startswith("<!--")
    return splicing.insert(text, position, content, paragraph=prose and ends_block)


def _with_valid_front_matter(old: str, new: str) -> str:
    before, after = parse_front_matter(old), parse_front_matter(new)
    if old[: before.end] == new[: after.end]:
        return new
    renamed = not before.error and after.text_of("name") != before.text_of("name")
    _refuse_if(after.error or renamed or not after.text_of("description"), Fate.invalid)
    return quote_values(new) if after.needs_quotes else new
