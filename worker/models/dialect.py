"""How a model wants to be asked, learnt from what it refuses."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

from worker.models.types import Endpoint, ModelError, Request

OutputMode = Literal["native", "tool", "prompted"]

_NEXT_MODE: dict[OutputMode, OutputMode] = {"native": "tool", "tool": "prompted"}
_TOKEN_LIMIT = re.compile(r"max_(completion_)?tokens")
_UNKNOWN_FIELD = re.compile(r"unsupported|not supported|unrecognized|unknown|not permitted|extra")
_TOO_MANY_TOKENS = re.compile(
    r"max_(completion_|output_|new_)?tokens|(completion|output) tokens|in the (completion|output)"
)
_FEWEST_TOKENS = 256
_RESPONSES_API = re.compile(r"v1/responses|responses ?(api|model)")


def with_shorter_reply(request: Request, error: ModelError) -> Request | None:
    """Some servers refuse a limit above the model's, or one that the prompt leaves no room for."""
    reason = str(error).lower()
    too_many = _TOO_MANY_TOKENS.search(reason) and not _UNKNOWN_FIELD.search(reason)
    if error.kind in ("context", "rejected") and too_many and request.max_tokens > _FEWEST_TOKENS:
        return request.model_copy(update={"max_tokens": request.max_tokens // 2})
    return None


@dataclass(frozen=True)
class Dialect:
    temperature: bool = True
    output_mode: OutputMode = "native"
    # OpenAI's token limit has two names. It is renamed and never dropped: budgets rely on it.
    limit_renamed: bool = False
    responses_api: bool = False

    def after_refusal(self, endpoint: Endpoint, request: Request, error: ModelError) -> Self | None:
        """The next way to ask, or None when no other way would help."""
        reason = str(error).lower()
        if endpoint.provider in ("openai", "azure") and _RESPONSES_API.search(reason):
            return None if self.responses_api else replace(self, responses_api=True)
        if error.kind != "rejected":
            return None
        if self.temperature and request.temperature is not None and "temperature" in reason:
            return replace(self, temperature=False)
        if _TOKEN_LIMIT.search(reason) and _UNKNOWN_FIELD.search(reason):
            return None if self.limit_renamed else replace(self, limit_renamed=True)
        if (request.json_schema is not None or request.choices) and self.output_mode in _NEXT_MODE:
            return replace(self, output_mode=_NEXT_MODE[self.output_mode])
        return None
