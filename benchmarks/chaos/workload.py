"""The runs: every method, an evaluation, sandboxed agents, and caps that bind."""

from dataclasses import dataclass
from typing import Any

from benchmarks.chaos.provider import PRICES, WORDY_TOKENS
from tests.support import routing
from tests.support.api import Api

CONCURRENCY = 3

Json = dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    settings: Json
    target: str = "target"
    sizes: tuple[int, int, int] = (24, 16, 32)  # train, val and test
    ends_by: str = ""  # in its stop reason

    @property
    def queued(self) -> bool:
        """Whether its rollouts are trials, spread over the workers."""
        return self.target == "agent"

    def request(self, api: Api, provider_url: str) -> Json:
        """It has a connection, a skill and tasks of its own, so that it shares no cache."""
        prices = {
            model: {"input_per_million": read, "output_per_million": written}
            for model, (read, written) in PRICES.items()
        }
        api.connect(f"{provider_url}/{self.name}", self.name, api_key=self.name, prices=prices)
        skill = api.upload_skill(routing.SKILL.replace("router", self.name))
        dataset = api.upload_dataset(routing.tasks_csv(*self.sizes))
        return {
            "skill": skill["id"],
            "dataset": dataset["id"],
            "target": f"{self.name}:{self.target}",
            "optimizer": f"{self.name}:optimizer",
            "concurrency": CONCURRENCY,
            "repeats": 1,
        } | self.settings


SKILLOPT = {"method": "skillopt", "skillopt": {"num_epochs": 2, "batch_size": 12}}
# One rule is a large share of these tiny prompts.
EVOLVER = {"max_iterations": 4, "l3_every": 2, "max_token_increase": 9, "max_latency_increase": 9}
WORDY = {"harness": {"max_tokens": WORDY_TOKENS}}
AGENT = {"kind": "evaluate", "harness": {"name": "agent"}, "grader": "exact", "max_usd": 5}
CASES = [
    Case("ratchet", {"method": "ratchet"}),
    Case("agent", AGENT, "agent", sizes=(0, 12, 0)),
    Case("evaluation", WORDY | {"kind": "evaluate", "repeats": 10, "max_usd": 2}, "wordy"),
    Case("dollar-cap", WORDY | SKILLOPT | {"max_usd": 2.4}, "wordy", ends_by="dollar cap"),
    Case("skillopt", SKILLOPT),
    Case("evolver", {"method": "evolver", "evolver": EVOLVER}),
    Case("infinity", {"method": "infinity", "infinity": {"max_candidates": 2, "repeats": 1}}),
    Case("rollout-cap", SKILLOPT | {"max_rollouts": 70}, ends_by="cap on rollouts"),
    Case("reviewed", {"method": "ratchet", "review": True, "max_minutes": 30}),
    Case("lite", {"method": "lite", "lite": {"rounds": 4}}),
]
