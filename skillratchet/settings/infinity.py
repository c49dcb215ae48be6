"""The settings of Skill∞."""

from pydantic import Field

from skillratchet.settings.base import Settings

META_SKILL = "meta-skill"  # the name of the bundled one
PUBLISHED_REPEATS = 5
MOST_PREDICTED = 5  # train tasks that one proposal stakes itself on
SPARE_ITERATIONS = 2  # that make no candidate, as when the agent only goes back


class InfinitySettings(Settings):
    meta_skill: str | None = Field(
        None,
        description="The version that the meta-agent follows. Default: the project's released "
        "`meta-skill`, else its last upload, else the bundled one.",
    )
    max_candidates: int = Field(4, ge=1, le=100, description="Candidates, evaluated or not.")
    repeats: int | None = Field(
        None,
        ge=1,
        le=100,
        description="Rollouts a task behind each score. Default: 5, or 1 in an outer loop.",
    )
    batch: int = Field(20, ge=1, le=1000, description="Train tasks rolled out in an iteration.")
    max_turns: int = Field(30, ge=4, le=200, description="Of the meta-agent, in an iteration.")
    inner_candidates: int = Field(2, ge=1, le=100, description="Outer loop: for each inner run.")
    inner_repeats: int = Field(
        PUBLISHED_REPEATS, ge=1, le=100, description="Outer loop: `repeats` of each inner run."
    )
    domain_tolerance: float = Field(
        0.02, ge=0, le=1, description="Outer loop: the most gain that any one domain may lose."
    )

    @property
    def max_iterations(self) -> int:
        return self.max_candidates + SPARE_ITERATIONS

    def rollouts(self, train: int, gate: int) -> int:
        """Each candidate may be fixed once, and each version's prediction is run with a control."""
        versions, repeats = 2 * self.max_candidates, self.repeats or PUBLISHED_REPEATS
        scoring = (versions + 1) * gate + versions * 2 * min(MOST_PREDICTED, train)
        return self.max_iterations * min(self.batch, train) + repeats * scoring

    def inner_runs(self, searched: int) -> int:
        """An outer loop runs each version on all of train and val, and on nothing else."""
        return (2 * self.max_candidates + 1) * (self.repeats or 1) * searched
