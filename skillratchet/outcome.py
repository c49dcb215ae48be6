"""What a harness brings back from one task. Traces follow ATIF, Harbor's trajectory format."""

from typing import Literal

from pydantic import BaseModel, JsonValue

from skillratchet.kernels import KernelResult


class TraceToolCall(BaseModel):
    tool_call_id: str
    function_name: str
    arguments: dict[str, JsonValue]


class ToolResult(BaseModel):
    source_call_id: str | None = None
    content: str


class Observation(BaseModel):
    results: list[ToolResult] = []


class TraceStep(BaseModel):
    step_id: int
    source: Literal["system", "user", "agent"]
    message: str
    tool_calls: list[TraceToolCall] | None = None
    observation: Observation | None = None


class Agent(BaseModel):
    name: str
    version: str
    model_name: str | None = None


class Trace(BaseModel):
    schema_version: str = "ATIF-v1.8"
    agent: Agent
    steps: list[TraceStep]


class OutputFile(BaseModel):
    blob: str
    size: int
    executable: bool = False


class Outcome(BaseModel):
    output: str
    trace: Trace
    failure: str | None = None  # the candidate's own fault, such as a timeout; it scores zero
    skill_loaded: bool | None = None  # None where the target has no choice, or there is no skill
    files: dict[str, OutputFile] = {}  # those that the rollout made or changed
    removed_files: list[str] = []
    skipped_files: dict[str, str] = {}  # links and oversized files, with the reason
    kernel: KernelResult | None = None
    inner_run: str | None = None  # the run that this rollout of a meta-skill was
    tokens: int = 0
    seconds: float = 0.0
    queued_seconds: float = 0.0  # that other workers spent on it, beside `seconds`
    usd: float = 0.0
