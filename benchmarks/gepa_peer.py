"""GEPA from PyPI, driven through two functions that stand for the target and the optimizer."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, NamedTuple

import gepa
from gepa.core.adapter import EvaluationBatch
from gepa.strategies.proposal_sampling import SameParentSampling

_TUNED = {"reflection_minibatch_size": 20, "candidate_selection_strategy": "current_best"}
VARIANTS: dict[str, dict[str, Any]] = {
    "GEPA": {},
    "GEPA tuned": _TUNED,
    "GEPA parallel": _TUNED | {"sampling_strategy": SameParentSampling(4)},
}


class Graded(NamedTuple):
    input: str
    output: str
    score: float
    feedback: str


class Peer:
    """GEPA's adapter, reflection model and logger in one. Every batch runs side by side."""

    propose_new_texts = None  # so that GEPA uses its own prompt

    def __init__(
        self, roll_out: Callable[[str, Any], Graded], reflect: Callable[[str], str], slots: int = 1
    ) -> None:
        self._roll_out, self._reflect = roll_out, reflect
        self._map = ThreadPoolExecutor(slots).map if slots > 1 else map

    def optimize(
        self, seed_text: str, train: Sequence[Any], val: Sequence[Any], **options: Any
    ) -> str:
        result = gepa.optimize(
            {"skill": seed_text},
            list(train),
            list(val),
            adapter=self,
            reflection_lm=self,
            logger=self,
            **options,
        )
        return result.best_candidate["skill"]

    def evaluate(self, batch, candidate, capture_traces=False):
        return self.batch_evaluate([(candidate, batch)])[0]

    def batch_evaluate(self, items):
        jobs = [(candidate["skill"], task) for candidate, batch in items for task in batch]
        finished = self._map(lambda job: self._roll_out(*job), jobs)
        batches = [list(islice(finished, len(batch))) for _, batch in items]
        return [
            EvaluationBatch([each.output for each in done], [each.score for each in done], done)
            for done in batches
        ]

    def make_reflective_dataset(self, candidate, eval_batch, components_to_update):
        return {
            "skill": [
                {"Inputs": each.input, "Generated Outputs": each.output, "Feedback": each.feedback}
                for each in eval_batch.trajectories
            ]
        }

    def __call__(self, prompt):
        return self._reflect(prompt if isinstance(prompt, str) else prompt[-1]["content"])

    def batch_complete(self, conversations):
        return list(self._map(self, conversations))

    def log(self, message):
        """GEPA's narration would bury the tables."""
