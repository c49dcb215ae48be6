"""The ways in which work stops short. A method lets all of them pass through it."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar, cast

from skillratchet.records import Report

T = TypeVar("T")


class Signal(Exception):
    pass


class Waiting(Signal):
    """A result will come from another worker. The run gives up its slot and replays later."""


class Handover(Signal):
    """A trial has done what it can here, and goes on as other work."""

    def __init__(self, queue: str, kind: str, payload: object, needs: str) -> None:
        super().__init__(kind)
        self.work = {"queue": queue, "kind": kind, "payload": payload, "needs": needs}


class AwaitingApproval(Signal):
    """A person must answer the report's last brief. The run holds no worker meanwhile."""

    def __init__(self, report: Report) -> None:
        super().__init__("A person must approve the brief before any code changes.")
        self.report = report


class Interrupted(Signal):
    """A person paused or cancelled the run, or this worker is shutting down."""


class BudgetSpent(Signal):
    """The message names the cap."""


class Pause(Signal):
    """The run cannot go on until someone mends the cause."""


class Failure(Signal):
    """The run cannot go on at all."""


class Fault(Exception):
    """A provider or the machine let a call down. It says nothing about the skill.

    Kinds: `unavailable` may pass by itself, `denied` needs a person, `rejected` and `context`
    belong to that one request.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


async def gather(work: Iterable[Awaitable[T]]) -> list[T]:
    """Like asyncio.gather, but every branch ends first, so that no paid call is thrown away."""
    results = await asyncio.gather(*work, return_exceptions=True)
    raised = [result for result in results if isinstance(result, BaseException)]
    if raised:
        raise min(raised, key=lambda error: isinstance(error, Waiting))
    return cast(list[T], results)
