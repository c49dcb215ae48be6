"""A provider that fails one call in five, and keeps its own bill."""

import random
import threading
import time
from collections import Counter, defaultdict
from operator import mul

from tests.methods.world import Script
from tests.support import routing
from tests.support.model_server import Call, Refusal, tool_call

ERROR_SHARE, HANG_SHARE = 0.18, 0.02
CALL_SECONDS = 4  # after which the workers give up on a call
PRICES = {"target": (10, 10), "optimizer": (0.1, 0.1), "agent": (10, 10), "wordy": (0, 1000)}
WORDY_TOKENS = 20  # that model uses its whole limit, so a cap has no slack to hide a lost call in


class Provider:
    """Each run has a key of its own, by which its calls are told apart."""

    def __init__(self, seed: int, latency: float) -> None:
        self.latency = latency
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.usd: defaultdict[str, float] = defaultdict(
            float
        )  # billed, whether or not the reply arrived
        self._script, self._random, self._lock = Script(), random.Random(seed), threading.Lock()

    def __call__(self, call: Call) -> object:
        reply = self._reply(call)
        with self._lock:
            draw, status = self._random.random(), self._random.choice([429, 500, 502, 503])
            outcome = "answered" if draw >= ERROR_SHARE + HANG_SHARE else "refused"
            outcome = "hung" if draw < HANG_SHARE else outcome
            self.outcomes[call.key][outcome] += 1
            if outcome == "refused":
                return Refusal(status, "Try again.")
            self.usd[call.key] += sum(map(mul, call.tokens(reply), PRICES[call.model])) / 1e6
        time.sleep(3 * CALL_SECONDS if outcome == "hung" else self.latency)
        return Refusal(504, "Too late.") if outcome == "hung" else reply

    def _reply(self, call: Call) -> object:
        if call.model == "agent":
            return _look_then_answer(call)
        if call.model == "wordy":
            return routing.target(call).ljust(4 * WORDY_TOKENS - 2)
        is_probe = call.model == "optimizer" and not (call.fields or "tools" in call.body)
        return "OK" if is_probe else self._script(call)


def _look_then_answer(call: Call) -> object:
    looked = any(message["role"] == "tool" for message in call.body["messages"])
    return "amber" if looked else tool_call("shell", command="echo queues")
