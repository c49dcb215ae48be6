"""Edits in the shape that an optimizer model writes them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from skillratchet.records import EditRecord


class ProposedEdit(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # task ids often look like numbers

    reason: str = Field("", description="The cause of the failures, in one sentence.")
    op: Literal["append", "insert_after", "replace", "delete"]
    path: str = "SKILL.md"
    target: str = Field("", description="Text quoted exactly from the file. Empty for append.")
    content: str = Field("", description="The new text. Empty for delete.")
    evidence: list[str] = Field([], description="Ids of the tasks that this should fix.")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields

    def record(self) -> EditRecord:
        fields = self.model_dump(include=set(ProposedEdit.model_fields))
        return EditRecord(**fields | {"path": self.path or "SKILL.md"})


class Patch(BaseModel):
    edits: list[ProposedEdit]


def in_brief(edit: EditRecord) -> JsonValue:
    """For a stage's output: the fields that say something, before the edit has a fate."""
    return edit.model_dump(mode="json", exclude_defaults=True, exclude={"fate", "detail"})
