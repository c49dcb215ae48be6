"""How a task is run."""

from typing import Any, Literal

from pydantic import Field, JsonValue, model_validator

from skillratchet.settings.base import Settings


class HarnessSettings(Settings):
    name: Literal["chat"] = "chat"
    choices: Literal["auto", "none"] | tuple[str, ...] = Field(
        "auto", description="Allowed answers. `auto` takes the dataset's labels, if it has few."
    )
    json_schema: dict[str, JsonValue] | None = Field(None, description="Shape of the output.")
    max_tokens: int = Field(4096, ge=1, le=1_000_000, description="Most tokens in one reply.")
    temperature: float | None = Field(None, ge=0, le=2)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value
