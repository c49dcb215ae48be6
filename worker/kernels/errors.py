"""Whose fault a failure is. Only the candidate's own failures become a score."""

from typing import Literal

Failure = Literal["build", "wrong", "crash", "timeout", "memory", "rule"]


class BadJobError(Exception):
    """The problem or a setting cannot be used, whatever the candidate."""


class HostError(Exception):
    """This machine cannot do the job now: no card, no sandbox, no compiler, a lost process."""


class CandidateError(Exception):
    """The code in a sandboxed child failed."""

    def __init__(self, failure: Failure, reason: str) -> None:
        super().__init__(reason)
        self.failure = failure
