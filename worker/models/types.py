"""What the rest of the worker says to a model, and hears back. Cheap to import."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Provider = Literal["openai", "azure", "anthropic", "google", "openai-compatible", "local"]
ErrorKind = Literal["unavailable", "denied", "context", "rejected"]


@dataclass(frozen=True)
class Endpoint:
    """One model on one connection: the only source of addresses and keys."""

    provider: Provider
    model: str
    base_url: str | None = None
    api_key: str | None = field(default=None, repr=False)
    api_version: str | None = None
    max_concurrency: int = 16
    requests_per_minute: int | None = None
    call_seconds: float = 600  # for one attempt


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Image(_Frozen):
    media_type: str
    data: str  # base64


class ToolCall(_Frozen):
    id: str
    name: str
    arguments: dict[str, Any]
    signature: str | None = None  # opaque reasoning state that the provider wants back


class Tool(_Frozen):
    name: str
    description: str
    parameters: dict[str, Any]


class Message(_Frozen):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    images: tuple[Image, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None


class Request(_Frozen):
    messages: tuple[Message, ...]
    json_schema: dict[str, Any] | None = None
    choices: tuple[str, ...] = ()
    tools: tuple[Tool, ...] = ()
    max_tokens: int = 1024
    temperature: float | None = None


class Reply(_Frozen):
    """`input_tokens` includes `cached_tokens`, and `output_tokens` includes reasoning."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    seconds: float = 0.0
    truncated: bool = False


class ModelError(Exception):
    """A call that gave no reply. The message names the cause and holds no key."""

    def __init__(self, kind: ErrorKind, message: str) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
