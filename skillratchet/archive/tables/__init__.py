"""The archive's tables. Every change here needs a migration."""

from skillratchet.archive.tables.accounts import Project, Token
from skillratchet.archive.tables.base import Json, Leased, ProjectTable, Table, new_id, utc_now
from skillratchet.archive.tables.inputs import (
    Blob,
    Connection,
    DatasetRow,
    SkillRow,
    TaskRow,
    Version,
)
from skillratchet.archive.tables.runs import (
    Call,
    Comment,
    Rollout,
    Run,
    Sample,
    Spend,
    Step,
    Trial,
    Worker,
)

__all__ = [
    "Blob",
    "Call",
    "Comment",
    "Connection",
    "DatasetRow",
    "Json",
    "Leased",
    "Project",
    "ProjectTable",
    "Rollout",
    "Run",
    "Sample",
    "SkillRow",
    "Spend",
    "Step",
    "Table",
    "TaskRow",
    "Token",
    "Trial",
    "Version",
    "Worker",
    "new_id",
    "utc_now",
]
