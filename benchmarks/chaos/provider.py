"""A provider that fails one call in five, and keeps its own bill."""

import random
import threading
import time
from collections import Counter, defaultdict

from tests.methods.world import Script
from tests.support.model_server import Call, Refusal, tool_call

ERROR_SHARE, HANG_SHARE = 0.18, 0.02
CALL_SECONDS = 4  # after which the workers give up on a call


class Provider:
    """Each run has a key of its own, by which its calls are told apart."""

    def __init__(self, seed: int, latency: float) -> None:
        self.latency = latency
        self.outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.tokens: Counter[str] = Counter()  # billed, whether or not the reply arrived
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
            self.tokens[call.key] += sum(call.tokens(reply))
        time.sleep(3 * CALL_SECONDS if outcome == "hung" else self.latency)
        return Refusal(504, "Too late.") if outcome == "hung" else reply

    def _reply(self, call: Call) -> object:
        if call.model == "agent":
            return _look_then_answer(call)
        return self._script(call) if call.model == "target" or call.fields or _acts(call) else "OK"


def _acts(call: Call) -> bool:
    return "tools" in call.body


def _look_then_answer(call: Call) -> object:
    looked = any(message["role"] == "tool" for message in call.body["messages"])
    return "amber" if looked else tool_call("shell", command="echo queues")
