"""One pydantic-ai model for each provider. An SDK is imported only when its provider is used."""

from typing import TYPE_CHECKING

import httpx2
from pydantic_ai.models import Model as SdkModel
from pydantic_ai.providers import Provider

from worker.models.dialect import Dialect
from worker.models.types import Endpoint, ModelError

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CONNECT_SECONDS = 5

_DEFAULT_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "google": "https://generativelanguage.googleapis.com",
}
_KEY_HEADERS = {"azure": "api-key", "anthropic": "x-api-key", "google": "x-goog-api-key"}
# The SDKs add keys, organisations and headers from the environment. Only these leave.
_ALLOWED_HEADERS = {
    "accept",
    "accept-encoding",
    "anthropic-beta",
    "anthropic-version",
    "content-length",
    "content-type",
    "host",
    "user-agent",
}
_NO_KEY = "unused"  # keeps an SDK from looking for credentials; the HTTP client adds the real key
# pydantic-ai would cut <think> out of the middle of an answer, and pass off unfinished reasoning
# as one. So it gets tags that never occur, and `wire` removes the reasoning.
_NO_TAGS = ("<no-such-tag>", "</no-such-tag>")


def base_url(endpoint: Endpoint) -> str:
    url = endpoint.base_url or _DEFAULT_URLS.get(endpoint.provider, "")
    if not url.lower().startswith(("http://", "https://")):
        raise ModelError("denied", f"{endpoint.model} needs a base URL that starts with http(s)://")
    return url.rstrip("/")


def http_client(endpoint: Endpoint, seconds: float) -> httpx2.AsyncClient:
    """A client that sends the endpoint's key and no other, and follows no redirect."""
    credentials = _credentials(endpoint)

    async def sign(request: httpx2.Request) -> None:
        for name in set(request.headers) - _ALLOWED_HEADERS:
            del request.headers[name]
        request.headers.update(credentials)

    return httpx2.AsyncClient(
        event_hooks={"request": [sign]},
        follow_redirects=False,
        timeout=httpx2.Timeout(seconds, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        trust_env=httpx2.URL(base_url(endpoint)).host not in ("127.0.0.1", "::1", "localhost"),
    )


def _credentials(endpoint: Endpoint) -> dict[str, str]:
    key = (endpoint.api_key or "").strip()
    if not key and not endpoint.base_url and endpoint.provider in _DEFAULT_URLS:
        raise ModelError("denied", f"The {endpoint.provider} connection has no API key.")
    if not (key.isascii() and key.isprintable()):
        raise ModelError("denied", "The API key holds a line break or a non-ASCII character.")
    if not key:
        return {}
    header = _KEY_HEADERS.get(endpoint.provider)
    return {header: key} if header else {"authorization": f"Bearer {key}"}


def sdk_model(endpoint: Endpoint, dialect: Dialect, http: httpx2.AsyncClient) -> SdkModel:
    if endpoint.provider == "anthropic":
        return _anthropic(endpoint, http)
    if endpoint.provider == "google":
        return _google(endpoint, http)
    return _openai(endpoint, dialect, http)


def _anthropic(endpoint: Endpoint, http: httpx2.AsyncClient) -> SdkModel:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    url = base_url(endpoint).removesuffix("/v1")
    client = AsyncAnthropic(api_key=_NO_KEY, base_url=url, http_client=http, max_retries=0)
    return AnthropicModel(
        endpoint.model,
        provider=AnthropicProvider(anthropic_client=client),
        settings=AnthropicModelSettings(anthropic_cache_instructions=True),
    )


def _google(endpoint: Endpoint, http: httpx2.AsyncClient) -> SdkModel:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(
        api_key=_NO_KEY,
        base_url=base_url(endpoint).removesuffix("/v1beta"),
        http_client=http,
        retry_options=HttpRetryOptions(attempts=1),
    )
    return GoogleModel(endpoint.model, provider=provider)


def _openai(endpoint: Endpoint, dialect: Dialect, http: httpx2.AsyncClient) -> SdkModel:
    from pydantic_ai.models import openai
    from pydantic_ai.profiles.openai import OpenAIModelProfile

    provider = _openai_provider(endpoint, http)
    if dialect.responses_api:
        stateless = openai.OpenAIResponsesModelSettings(
            openai_store=False, openai_send_reasoning_ids=False
        )
        return openai.OpenAIResponsesModel(endpoint.model, provider=provider, settings=stateless)
    # Other servers start with the old name: some ignore the new one, and would not stop.
    new_name = (endpoint.provider in ("openai", "azure")) != dialect.limit_renamed
    profile = OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=new_name,
        supports_json_schema_output=True,
        thinking_tags=_NO_TAGS,
    )
    if dialect.output_mode == "prompted":
        profile["supports_json_object_output"] = False
    return openai.OpenAIChatModel(endpoint.model, provider=provider, profile=profile)


def _openai_provider(endpoint: Endpoint, http: httpx2.AsyncClient) -> "Provider[AsyncOpenAI]":
    from openai import AsyncOpenAI
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    if endpoint.provider == "azure":
        return _azure_provider(endpoint, http)
    url = base_url(endpoint)
    client = AsyncOpenAI(api_key=_NO_KEY, base_url=url, http_client=http, max_retries=0)
    if endpoint.provider == "openai":
        return OpenAIProvider(openai_client=client)
    return OpenAICompatibleProvider(endpoint.provider, openai_client=client)


def _azure_provider(endpoint: Endpoint, http: httpx2.AsyncClient) -> "Provider[AsyncOpenAI]":
    """Azure's dated API where the endpoint names a version, and otherwise its v1 API."""
    from openai import AsyncAzureOpenAI
    from pydantic_ai.providers.azure import AzureProvider

    resource = base_url(endpoint).removesuffix("/v1").removesuffix("/openai")
    if endpoint.api_version is None:
        provider = AzureProvider(
            azure_endpoint=f"{resource}/openai/v1", api_key=_NO_KEY, http_client=http
        )
        provider.client.max_retries = 0
        return provider
    client = AsyncAzureOpenAI(
        azure_endpoint=resource,
        api_version=endpoint.api_version,
        api_key=_NO_KEY,
        http_client=http,
        max_retries=0,
    )
    return AzureProvider(openai_client=client)
