"""Sort a provider's failures by what can be done about them."""

import re

import httpx2
from pydantic_ai import exceptions as sdk

from worker.models.providers import base_url
from worker.models.retries import TransientError
from worker.models.types import Endpoint, ModelError

MAX_DETAIL = 400  # characters of a provider's message; an error page can be long

# llama.cpp, Ollama, LM Studio and others, whose wording pydantic-ai does not know.
_TOO_LONG = re.compile(r"context[ _](size|length|window)|prompt is too long", re.IGNORECASE)
_DENIALS = {
    sdk.ModelQuotaExceededError: "has no quota or credit left",
    sdk.ModelAuthenticationError: "refused the API key",
    sdk.ModelNotFoundError: "was not found; check the model's name and the base URL",
}


def classify(error: Exception, endpoint: Endpoint) -> ModelError | TransientError:
    def say(what: str) -> str:
        return f"{endpoint.provider}:{endpoint.model} {what} ({_detail(error, endpoint)})"

    status, retry_after = _status(error), _retry_after(error)
    for category, what in _DENIALS.items():
        if isinstance(error, category):
            return ModelError("denied", say(what))
    if isinstance(error, sdk.ModelRateLimitError):
        return TransientError("busy", say("is over its rate limit"), retry_after)
    if isinstance(error, sdk.ModelConnectionError):
        return _connection_failure(error, say(f"gave no answer at {_origin(endpoint)}"))
    if _is_too_long(error, status):
        return ModelError("context", say("found the prompt too long"))
    if 300 <= status < 400:
        return ModelError("denied", say("redirects elsewhere; give the final base URL"))
    if 400 <= status < 500 or isinstance(error, sdk.ModelRequestRejectedError | sdk.UserError):
        return ModelError("rejected", say("rejected the request"))
    return TransientError(
        "fault", say("failed" if status >= 500 else "sent a garbled reply"), retry_after
    )


def _status(error: Exception) -> int:
    if isinstance(error, sdk.ModelHTTPError):
        return error.status_code
    response = getattr(error.__cause__, "response", None)  # only the SDK's error shows a redirect
    return response.status_code if isinstance(response, httpx2.Response) else 0


def _retry_after(error: Exception) -> float | None:
    """pydantic-ai reads dates and whole seconds, but some servers send a fraction."""
    headers = error.headers if isinstance(error, sdk.ModelHTTPError) else None
    if re.fullmatch(r"\d+\.\d+", seconds := (headers or {}).get("retry-after", "")):
        return float(seconds)
    return error.retry_after if isinstance(error, sdk.ModelAPIError) else None


def _origin(endpoint: Endpoint) -> str:
    url = httpx2.URL(base_url(endpoint))
    return f"{url.scheme}://{url.netloc.decode()}"


def _connection_failure(error: sdk.ModelConnectionError, message: str) -> TransientError:
    waited = isinstance(error, sdk.ModelTimeoutError) and error.phase is not None
    return TransientError("timeout" if waited else "fault", message, error.retry_after)


def _is_too_long(error: Exception, status: int) -> bool:
    if status >= 500:  # llama.cpp says so when other calls have filled a context that they share
        return False
    if isinstance(error, sdk.ModelContextWindowExceededError) or status == 413:
        return True
    return status >= 400 and bool(_TOO_LONG.search(str(error)))


def _detail(error: Exception, endpoint: Endpoint) -> str:
    text = str(error) or type(error).__name__
    if isinstance(error, sdk.ModelHTTPError):
        text = f"HTTP {error.status_code}: {_message_in(error.body)}"
    elif isinstance(error, sdk.ModelConnectionError):
        text = str(_root_cause(error)) or text
    if key := (endpoint.api_key or "").strip():
        text = text.replace(key, "[key]")
    return " ".join(text.split())[:MAX_DETAIL]


def _message_in(body: object) -> object:
    if isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        return _message_in(inner)
    return body or "no details"


def _root_cause(error: BaseException) -> BaseException:
    return _root_cause(error.__cause__) if error.__cause__ else error
