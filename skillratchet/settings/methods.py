"""Which method searches, to what end, and with what settings."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from math import ceil
from typing import Literal, Self

from pydantic import Field, model_validator

from skillratchet.datasets import Split
from skillratchet.settings.base import Settings
from skillratchet.settings.harness import HARNESS_FILE
from skillratchet.settings.infinity import InfinitySettings

Method = Literal["ratchet", "skillopt", "lite", "harnessopt", "evolver", "infinity"]
GateName = Literal["race", "strict", "dead_band", "five_way"]
Layer = Literal["description", "body", "files"]

OWN_GATES: dict[Method, GateName] = {
    "ratchet": "race",
    "skillopt": "strict",
    "lite": "dead_band",
    "harnessopt": "dead_band",
    "evolver": "five_way",
}
PILOT_TASKS = 3


class RatchetSettings(Settings):
    batch: int = Field(20, ge=1, le=100, description="Failures diagnosed at a time.")
    block: int | None = Field(
        None, ge=1, le=1000, description="Val tasks between looks in a race. Default: by budget."
    )
    patience: int = Field(3, ge=1, le=100, description="Fewest rounds without a fix that end it.")


class SkillOptSettings(Settings):
    """The names are SkillOpt's own."""

    num_epochs: int = Field(4, ge=1, le=100, description="Passes over train.")
    batch_size: int = Field(40, ge=1, le=10_000, description="Train tasks in a batch.")
    accumulation: int = Field(1, ge=1, le=100, description="Batches behind one update.")
    minibatch_size: int = Field(8, ge=1, le=100, description="Traces that one analyst reads.")
    failure_only: bool = Field(False, description="Leave out the analysts of successes.")
    merge_batch_size: int = Field(8, ge=2, le=100, description="Patches merged in one call.")
    learning_rate: int = Field(4, ge=1, le=100, description="Most edits in the first step.")
    min_learning_rate: int = Field(2, ge=1, le=100, description="Most edits in the last step.")
    lr_scheduler: Literal["cosine", "linear", "constant", "autonomous"] = Field(
        "cosine", description="How the learning rate falls. `autonomous` lets the optimizer pick."
    )
    skill_update_mode: Literal["patch", "rewrite_from_suggestions", "full_rewrite_minibatch"] = (
        Field("patch", description="Apply edits, rewrite from them, or merge whole rewrites.")
    )
    gate_metric: Literal["hard", "soft", "mixed"] | None = Field(
        None, description="What the strict gate compares. Default: the run's metric."
    )
    gate_mixed_weight: float = Field(0.5, ge=0, le=1, description="The soft share of `mixed`.")
    use_slow_update: bool = Field(True, description="From epoch 2, rewrite lasting guidance.")
    slow_update_samples: int = Field(
        20, ge=1, le=1000, description="Train tasks on which two epochs' skills are compared."
    )
    slow_update_gate_with_selection: bool = Field(
        True, description="A slow update must pass the gate. Off, it is never the best by itself."
    )
    use_meta_skill: bool = Field(True, description="From epoch 2, the optimizer keeps notes.")
    use_skill_aware_reflection: bool = Field(
        False, description="A lapse in following the skill adds a reminder to its appendix."
    )

    def steps_per_epoch(self, train: int) -> int:
        return ceil(train / (self.batch_size * self.accumulation))

    def rollouts(self, train: int, gate: int) -> int:
        epoch = train + self.steps_per_epoch(train) * gate
        between = 2 * min(self.slow_update_samples, train) + 2 * gate
        return gate + self.num_epochs * epoch + (self.num_epochs - 1) * between


class LiteSettings(Settings):
    rounds: int = Field(10, ge=1, le=1000, description="Most rounds.")
    batch: int = Field(40, ge=2, le=10_000, description="Train tasks sampled for a round.")
    max_edits: int = Field(4, ge=1, le=100, description="Most edits in a patch.")
    read_failed: int = Field(10, ge=2, le=1000, description="Failed samples read in a round.")
    read_passed: int = Field(3, ge=1, le=1000, description="Passed samples read in a round.")
    read_kilobytes: int = Field(40, ge=1, le=1000, description="Of samples read in a round.")
    dead_band: float = Field(0.02, gt=0, le=1, description="A smaller change on val is flat.")
    soft_gain: float = Field(0.05, gt=0, le=1, description="A soft gain that lifts flat to accept.")
    patience: int = Field(5, ge=1, le=1000, description="Rejects, or flats, in a row that stop it.")

    def rollouts(self, train: int, gate: int) -> int:
        return gate + self.rounds * (min(self.batch, train) + 2 * self.max_edits + gate)


class HarnessOptSettings(Settings):
    allowlist: tuple[str, ...] = Field(
        (HARNESS_FILE,), description="Python files that may change, such as `tools/*.py`."
    )
    max_briefs: int = Field(3, ge=1, le=100, description="Declined briefs that end the search.")
    rounds: int = Field(5, ge=0, le=1000, description="Most rounds after round 0.")
    batch: int = Field(40, ge=1, le=10_000, description="Train tasks sampled for a later round.")
    first_lines: int = Field(150, ge=1, le=10_000, description="Most lines changed in round 0.")
    max_lines: int = Field(40, ge=1, le=10_000, description="Most lines changed in a later round.")
    max_words: int = Field(
        60, ge=0, le=10_000, description="Most words that a patch adds in strings."
    )
    smoke_tasks: int = Field(5, ge=1, le=100, description="Train tasks in the smoke run.")
    dead_band: float = Field(0.05, gt=0, le=1, description="A smaller gain on val is rolled back.")
    soft_gain: float = Field(0.05, gt=0, le=1, description="A soft gain that lifts flat to accept.")
    patience: int = Field(3, ge=1, le=1000, description="Rounds without a keep that stop it.")

    def allows(self, path: str) -> bool:
        return path.endswith(".py") and any(fnmatchcase(path, each) for each in self.allowlist)

    def rollouts(self, train: int, gate: int) -> int:
        trying = 2 * min(self.smoke_tasks, train) + gate
        return gate + train + trying + self.rounds * (min(self.batch, train) + trying)


class EvolverSettings(Settings):
    max_iterations: int = Field(20, ge=1, le=1000, description="Most iterations.")
    first_layer: Layer | None = Field(
        None, description="Default: the description if the skill loads wrongly, else the body."
    )
    layer_patience: int = Field(
        6, ge=1, le=1000, description="Iterations without a keep before the next layer."
    )
    radical_after: int = Field(5, ge=1, le=1000, description="Discards in a row before bold ones.")
    max_files: int = Field(5, ge=1, le=100, description="Most files in one change.")
    repeats: int = Field(1, ge=1, le=100, description="Rollouts a task behind each decision.")
    min_delta: float = Field(0.02, gt=0, le=1, description="Least gain in quality.")
    trigger_tolerance: float = Field(0.05, ge=0, le=1, description="Share of trigger F1 to lose.")
    max_token_increase: float = Field(0.2, ge=0, description="Most growth in a rollout's tokens.")
    max_latency_increase: float = Field(0.2, ge=0, description="Most growth in a rollout's time.")
    regression_tolerance: float = Field(
        0.05, ge=0, le=1, description="Share of the regression pass rate to lose."
    )
    l3_every: int = Field(5, ge=1, le=1000, description="Iterations between checks on val (L3).")
    l3_threshold: float = Field(0.9, ge=0, description="A train score that calls for L3 at once.")
    holdout_tolerance: float = Field(0.02, ge=0, le=1, description="Most loss on val in L3.")
    blind_ab: bool = Field(False, description="In L3, a judge also compares outputs blind.")
    doubtful_after: int = Field(
        5, ge=1, le=1000, description="Tries at a task before its label is called doubtful."
    )

    def rollouts(self, train: int, gate: int) -> int:
        return (self.max_iterations + 1) * self.repeats * (train + gate)


class MethodChoice(Settings):
    method: Method = Field("ratchet", description="How edits are proposed.")
    gate: GateName | None = Field(
        None,
        description="Default: the method's own. A gate takes its thresholds from the settings of "
        "its method: race from ratchet, strict from skillopt, dead_band from lite, five_way from "
        "evolver.",
    )
    review: bool = Field(
        False,
        description="An independent reviewer can overturn the gate. `infinity` always has one.",
    )
    objective: Literal["score", "shrink"] = Field(
        "score", description="A higher score, or fewer tokens at no worse a score."
    )
    shrink_margin: float = Field(
        0.05, gt=0, le=0.5, description="The loss of score that a shorter skill must rule out."
    )
    ratchet: RatchetSettings = RatchetSettings()
    skillopt: SkillOptSettings = SkillOptSettings()
    lite: LiteSettings = LiteSettings()
    harnessopt: HarnessOptSettings = HarnessOptSettings()
    evolver: EvolverSettings = EvolverSettings()
    infinity: InfinitySettings = InfinitySettings()

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.objective == "shrink" and self.method in ("lite", "harnessopt"):
            raise ValueError(f"`{self.method}` only patches failures, so it cannot shrink a skill")
        if self.objective == "shrink" and self.gate:
            raise ValueError("the objective `shrink` brings its own gate, so leave `gate` out")
        if self.method == "infinity" and (self.gate or self.objective == "shrink"):
            raise ValueError(
                "in `infinity` the meta-agent chooses, so it takes no `gate` and cannot shrink"
            )
        if self.method == "ratchet" and self.gate not in (None, "race"):
            raise ValueError("`ratchet` plans its steps around its race, and takes no other gate")
        return self

    def rollouts_needed(self, split_sizes: Mapping[Split, int]) -> int | None:
        """The most that the method's whole schedule can take, or None if it has no schedule."""
        if self.method == "ratchet":
            return None
        # A veto tries each regression task twice, with both versions.
        gate = split_sizes.get("val", 0) + 4 * split_sizes.get("regression", 0)
        if self.gate == "five_way" and self.method != "evolver":
            gate *= self.evolver.repeats
        needed: int = getattr(self, self.method).rollouts(split_sizes.get("train", 0), gate)
        return PILOT_TASKS + needed
