"""What a run of Skill∞ leaves in its steps: versions, and the meta-agent's choices among them."""

from collections.abc import Iterable
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, Field

from skillratchet.gates.decision import Condition
from skillratchet.gates.domains import DomainGain
from skillratchet.gates.intervals import Comparison, Score
from skillratchet.records import StepRecord

SEED = "v0"


class Proposal(BaseModel):
    observation: str = Field(description="What went wrong in the rollouts.")
    change: str
    expected_effect: str
    should_improve: list[str] = Field(
        [], description="Ids of tasks that you saw. If they do not improve, you were wrong."
    )


class Prediction(BaseModel):
    """A proposal's falsifiable outcome, checked on the train tasks that it names."""

    held: bool | None  # None if both versions finished none of them
    detail: str


class Review(BaseModel):
    verdict: Literal["approve", "fix", "reject"]
    reason: str


class Evaluation(BaseModel):
    """On val, against the parent."""

    score: Score
    comparison: Comparison
    guards: list[Condition] = []
    domains: list[DomainGain] = []  # on train and val


class Node(BaseModel):
    """A candidate. A step holds it whenever that step changed it."""

    STAGE: ClassVar[str] = "Candidate"

    name: str  # as the meta-agent knows it
    version: str
    parent: str  # a name
    fixes: str | None = None  # the candidate that the reviewer sent back
    step: int
    proposal: Proposal
    prediction: Prediction | None = None
    evaluation: Evaluation | None = None
    review: Review | None = None

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be chosen, to follow its name in a sentence."""
        if self.review and self.review.verdict != "approve":
            return f"was not approved: {self.review.reason}"
        if self.evaluation is None:
            return "has not been evaluated."
        if self.review is None:
            return "has not been reviewed."
        failed = [guard.detail for guard in self.evaluation.guards if guard.passed is False]
        return f"is stopped by a guard: {' '.join(failed)}" if failed else None


class Choice(BaseModel):
    STAGE: ClassVar[str] = "Choice"

    step: int
    chosen: str  # a name
    reason: str
    stops: bool = False
    by_agent: bool = True  # or by the engine, when the agent made none


class Refusal(BaseModel):
    STAGE: ClassVar[str] = "Refused"

    step: int
    tool: str
    reason: str


class SearchTree(BaseModel):
    nodes: dict[str, Node] = {}  # by name, without the seed
    choices: list[Choice] = []
    refusals: list[Refusal] = []

    @classmethod
    def of(cls, steps: Iterable[StepRecord]) -> Self:
        tree = cls()
        for stage in (stage for step in steps for stage in step.stages):
            if stage.name == Node.STAGE:
                node = Node.model_validate(stage.output)
                tree.nodes[node.name] = node
            elif stage.name == Choice.STAGE:
                tree.choices.append(Choice.model_validate(stage.output))
            elif stage.name == Refusal.STAGE:
                tree.refusals.append(Refusal.model_validate(stage.output))
        return tree
