"""When to try a failed call again, and when to give up."""

import random
from dataclasses import dataclass
from typing import Literal

TIMEOUT_ATTEMPTS = 3  # a timeout is slow and may be billed, so it counts as this many


class TransientError(Exception):
    """A failure that waiting may cure."""

    def __init__(
        self,
        cause: Literal["busy", "timeout", "fault"],
        message: str,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        self.busy, self.timed_out = cause == "busy", cause == "timeout"
        self.attempts = {"busy": 0, "timeout": TIMEOUT_ATTEMPTS, "fault": 1}[cause]
        self.retry_after = retry_after


@dataclass(frozen=True)
class Retries:
    """Times are in seconds. The defaults give up on a dead provider in about ten."""

    attempts: int = 6
    first_delay: float = 0.25
    max_delay: float = 20.0
    patience: float = 120.0  # with a busy provider, while no call on the connection gets through

    def delay(self, failures: int, retry_after: float | None) -> float:
        """Never shorter than the provider asked, and jittered so that callers spread out."""
        backoff = min(self.max_delay, self.first_delay * 2.0 ** min(failures - 1, 16))
        return max(backoff, retry_after or 0) + backoff * random.uniform(0, 0.5)
