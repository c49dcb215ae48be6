"""What a check reports."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Severity = Literal["critical", "warning"]


class Finding(BaseModel):
    """The message never holds a line number, so a finding can be matched across versions."""

    model_config = ConfigDict(frozen=True)

    rule: str
    severity: Severity
    path: str
    line: int
    message: str
