"""Settings of the service itself, read from SKILLRATCHET_* variables."""

from pathlib import Path
from typing import Literal

from platformdirs import user_data_path
from pydantic import Field, HttpUrl, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SKILLRATCHET_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("skillratchet"))
    database_url: str | None = None
    broker_url: str | None = None
    secret_key: SecretStr | None = None
    lease_seconds: float = Field(15, gt=0)
    call_seconds: float = Field(600, gt=0)  # that a model may take over one request
    local_slots: int = Field(1, ge=1, le=64)  # calls that a local model works on at once
    public_url: HttpUrl | None = None  # where people reach the service, if through a proxy
    allowed_hosts: str = ""  # more names that it answers to, separated by commas
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["info", "warning", "error"] = "warning"

    def file(self, name: str) -> Path:
        """A path in the data folder, which is created for its owner alone."""
        home = self.home.expanduser().resolve()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return home / name

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.file('archive.db')}"

    @property
    def broker(self) -> str:
        return self.broker_url or f"sqla+sqlite:///{self.file('broker.db')}"

    def link(self, own_address: str, path: str) -> str:
        """An address to hand to a person."""
        return str(self.public_url or own_address).rstrip("/") + path
