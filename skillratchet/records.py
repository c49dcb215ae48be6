"""What a run leaves in the archive, beside its rollouts and model calls."""

from typing import ClassVar, Literal

from pydantic import BaseModel, JsonValue

from skillratchet.datasets import Split
from skillratchet.gates.decision import Decision
from skillratchet.gates.intervals import Score
from skillratchet.kernels import KernelScores
from skillratchet.skills import Edit

Status = Literal[
    "queued", "running", "paused", "awaiting_approval", "finished", "failed", "cancelled"
]
Phase = Literal["pilot", "search", "test", "evaluation"]

ACTIVE: tuple[Status, ...] = ("queued", "running")
ENDED: tuple[Status, ...] = ("finished", "failed", "cancelled")


class SplitScore(Score):
    split: Split


class EditRecord(Edit, frozen=False):
    """An edit and what became of it."""

    fate: str = "untested"  # a `Fate` of skills, or what the method then decided
    detail: str = ""
    candidate: str | None = None  # the version that it made
    support_count: int | None = None  # this and the next two are `skillopt`'s
    source_type: Literal["failure", "success"] | None = None
    merge_level: int | None = None


class Candidate(BaseModel):
    version: str
    parent: str
    summary: str
    tokens: int
    score: SplitScore | None = None


class Stage(BaseModel):
    """One part of a step, in the method's own terms."""

    name: str
    summary: str
    output: JsonValue = None


class Experiment(BaseModel):
    """An iteration of `evolver`: the output of its stage Log, from which its exports are made."""

    STAGE: ClassVar[str] = "Log"

    iteration: int
    status: Literal["baseline", "keep", "discard", "revert", "no_change"]
    description: str
    version: str  # that it tried
    standing: str = ""  # the version that the next iteration starts from
    layer: str | None = None
    strategy: str | None = None
    split: Split = "train"
    n: int = 0
    metric: float | None = None
    delta: float | None = None
    trigger_f1: float | None = None
    tokens: float | None = None  # of a rollout
    guard: Literal["pass", "fail"] | None = None  # every check but that of quality
    reason: str = ""
    evidence: list[str] = []
    counterfactual: str = ""
    fixed: list[str] = []
    broken: list[str] = []
    doubtful: list[str] = []


class StepRecord(BaseModel):
    number: int
    summary: str = ""
    stages: list[Stage] = []
    edits: list[EditRecord] = []
    candidates: list[Candidate] = []
    decisions: list[Decision] = []
    best_version: str = ""
    rollouts: int = 0  # the run's totals when the step ended
    usd: float | None = None


class PilotGrade(BaseModel):
    task: str
    input: str
    expected: str | None
    output: str
    score: float | None
    feedback: str


class Estimate(BaseModel):
    """Upper bounds on rollouts, and what they should cost. A search may stop earlier."""

    search_rollouts: int
    test_rollouts: int
    usd: float | None = None
    minutes: float | None = None


class Shrinkage(BaseModel):
    seed_tokens: int
    best_tokens: int
    margin: float  # the loss of score that `improved` rules out


class TestResult(BaseModel):
    """The seed and the best version on test."""

    split: Split = "test"
    n: int
    repeats: int
    seed: float
    best: float
    difference: float
    interval: tuple[float, float]
    p_value: float
    fixed: int
    broken: int
    tasks_to_settle: int | None = None
    shrink: Shrinkage | None = None  # when that was the objective
    these_tasks: int | None = None  # if it was fitted to so many; n then counts fresh repeats


class AgainstResult(BaseModel):
    """An evaluated version, compared with another."""

    version: str
    n: int
    mean: float
    difference: float
    interval: tuple[float, float]
    verdict: str


class BriefDecision(BaseModel):
    area: Literal["memory", "tools", "context", "loop_policy", "executor"]
    problem: str
    change: str
    risk: str
    evidence: list[str]  # ids of train tasks


class Brief(BaseModel):
    """What `harnessopt` means to do to a harness, and what a person said to that."""

    number: int
    decisions: list[BriefDecision]
    status: Literal["waiting", "approved", "declined"] = "waiting"
    answered_by: str = ""
    comment: str = ""


class Report(BaseModel):
    """All that a run has found so far."""

    notes: list[str] = []
    estimate: Estimate | None = None
    pilot: list[PilotGrade] = []
    briefs: list[Brief] = []
    test: TestResult | None = None
    score: SplitScore | None = None
    against: AgainstResult | None = None
    kernels: list[KernelScores] = []


class Progress(BaseModel):
    activity: str = ""
    done: int = 0
    total: int = 0
