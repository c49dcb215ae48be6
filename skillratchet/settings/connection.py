"""A model endpoint, as an admin describes it."""

import re
from typing import Literal, Self

from pydantic import Field, HttpUrl, SecretStr, field_validator, model_validator

from skillratchet.settings.base import Settings

Provider = Literal["openai", "azure", "anthropic", "google", "openai-compatible", "local"]


class PriceSettings(Settings):
    """US dollars for a million tokens."""

    input_per_million: float = Field(ge=0, le=1e6)
    output_per_million: float = Field(ge=0, le=1e6)
    cached_per_million: float | None = Field(None, ge=0, le=1e6)


class ConnectionSettings(Settings):
    name: str = Field(pattern=r"^\w[\w. -]*$", max_length=100)
    provider: Provider
    base_url: HttpUrl | None = None
    api_key: SecretStr | None = Field(None, max_length=10_000)
    api_version: str | None = Field(None, max_length=100, description="For Azure.")
    max_concurrency: int | None = Field(None, ge=1, le=10_000)
    requests_per_minute: int | None = Field(None, ge=1, le=10**7)
    prices: dict[str, PriceSettings] = Field({}, description="By model name.")

    @field_validator("base_url")
    @classmethod
    def _no_password(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.username or url.password):
            raise ValueError("the address is shown to the whole team; put secrets in `api_key`")
        return url

    @field_validator("api_key")
    @classmethod
    def _is_text(cls, key: SecretStr | None) -> SecretStr | None:
        if key and re.search("[\ud800-\udfff]", key.get_secret_value()):
            raise ValueError("it is not valid Unicode")
        return key

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if self.provider in ("azure", "openai-compatible") and not self.base_url:
            raise ValueError(f"a connection to {self.provider} needs `base_url`")
        return self
