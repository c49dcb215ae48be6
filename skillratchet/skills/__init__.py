"""Skills as immutable versions: reading, writing, editing, comparing and checking them."""

from skillratchet.skills.check import check_skill
from skillratchet.skills.diff import DiffLine, FileDiff, Hunk, Piece, diff_skills, unified_diff
from skillratchet.skills.edits import Edit, Fate, apply_edit, apply_edits
from skillratchet.skills.findings import Finding
from skillratchet.skills.regions import LOCK, Region
from skillratchet.skills.skill import SKILL_MD, Skill, SkillFile
from skillratchet.skills.storage import load_skill, read_skill, to_zip, write_folder
from skillratchet.skills.text import estimate_tokens

__all__ = [
    "LOCK",
    "SKILL_MD",
    "DiffLine",
    "Edit",
    "Fate",
    "FileDiff",
    "Finding",
    "Hunk",
    "Piece",
    "Region",
    "Skill",
    "SkillFile",
    "apply_edit",
    "apply_edits",
    "check_skill",
    "diff_skills",
    "estimate_tokens",
    "load_skill",
    "read_skill",
    "to_zip",
    "unified_diff",
    "write_folder",
]
