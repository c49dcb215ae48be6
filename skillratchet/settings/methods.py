"""Which method searches, and with what settings."""

from typing import Literal

from pydantic import Field

from skillratchet.settings.base import Settings

Method = Literal["ratchet"]


class RatchetSettings(Settings):
    batch: int = Field(16, ge=1, le=100, description="Failures diagnosed at a time.")
    block: int = Field(20, ge=1, le=1000, description="Val tasks between looks in a race.")
    patience: int = Field(3, ge=1, le=100, description="Steps without a gain before stopping.")


class MethodChoice(Settings):
    method: Method = "ratchet"
    ratchet: RatchetSettings = RatchetSettings()
