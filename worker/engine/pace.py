"""What a rollout takes in this run, and so what must be kept back for the final test."""

from pydantic import BaseModel

from skillratchet.archive import workers
from skillratchet.records import Estimate
from worker.engine.attempt import Attempt
from worker.engine.budget import Limits
from worker.engine.context import RunContext
from worker.engine.optimizer import MAX_TOKENS, ROOMS
from worker.harnesses import HARNESSES
from worker.models import Message, Request
from worker.models.client import local_concurrency

MARGIN = 1.3  # test tasks may be dearer than those seen so far
OWN_SECONDS = 0.005  # that the worker spends on a rollout, however fast the model
START_SECONDS = 2  # to end the search and load the test


class Pace(BaseModel):
    rollouts: int = 0
    tokens: int = 0
    seconds: float = 0
    queued_seconds: float = 0  # of kernels, which a card takes one at a time
    usd: float = 0
    added_tokens: int = 0  # by the largest candidate, over the seed

    def add(self, attempt: Attempt) -> None:
        self.rollouts += 1
        self.tokens += attempt.outcome.tokens
        self.seconds += attempt.outcome.seconds
        self.queued_seconds += attempt.outcome.queued_seconds
        self.usd += attempt.outcome.usd + attempt.judge_usd

    def usd_for(self, rollouts: int) -> float:
        return rollouts * self.usd / max(self.rollouts, 1)

    def seconds_for(self, rollouts: int, context: RunContext) -> float:
        endpoint = context.model("target").endpoint
        at_once = min(_rollouts_at_once(context), endpoint.max_concurrency)
        if endpoint.provider == "local":
            at_once = min(at_once, local_concurrency())
        waves = rollouts / at_once + 1
        by_rate = (
            60 * rollouts / endpoint.requests_per_minute if endpoint.requests_per_minute else 0
        )
        seconds = waves * self.seconds + rollouts * self.queued_seconds
        return max(seconds / max(self.rollouts, 1), by_rate, rollouts * OWN_SECONDS)


def whole_caps(context: RunContext) -> Limits:
    if context.run.allowance:  # an inner run spends from its outer run's
        return Limits.model_validate(context.run.allowance)
    minutes = context.settings.max_minutes
    return Limits(usd=context.settings.max_usd, seconds=minutes and minutes * 60)


def search_limits(context: RunContext, pace: Pace, estimate: Estimate) -> Limits:
    """The caps, less the final test's share."""
    caps, rollouts = whole_caps(context), estimate.test_rollouts
    if context.run.parent_id:  # one that a cap cuts short counts for nothing, tested or not
        return caps
    growth = 1 + pace.added_tokens * pace.rollouts / max(pace.tokens, 1) / 2  # one side grows
    # The test's last call, too, must be able to hold its worst case.
    usd = pace.usd_for(rollouts) * growth * MARGIN + _dearest_call(context, pace)
    seconds = pace.seconds_for(rollouts, context) * MARGIN + START_SECONDS
    return Limits(usd=caps.usd and caps.usd - usd, seconds=caps.seconds and caps.seconds - seconds)


def _rollouts_at_once(context: RunContext) -> int:
    """Queued rollouts take a worker's slot each."""
    assert context.settings.harness
    queue = "runs" if context.settings.is_outer else "trials"
    if queue == "trials" and not HARNESSES[context.settings.harness.name].queued:
        return context.settings.concurrency
    with context.archive.session() as session:
        slots = sum(w.slots for w in workers.alive(session) if queue in w.queues.split(","))
    return min(max(slots, 1), context.settings.concurrency)


def _dearest_call(context: RunContext, pace: Pace) -> float:
    assert context.settings.harness
    model, written = context.model("target"), context.settings.harness.max_tokens
    characters = 8 * (pace.tokens // max(pace.rollouts, 1) + pace.added_tokens)
    if context.settings.is_outer:  # whose rollouts are many calls, the meta-agent's the longest
        model, written, characters = context.model("optimizer"), MAX_TOKENS, ROOMS[0]
    prompt = Message(role="user", content=" " * characters)
    return model.most_usd(Request(messages=(prompt,), max_tokens=written))
