"""Benches: kernels that a person submits to be checked and timed."""

from datetime import datetime
from typing import Annotated, Literal, Self

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from app.api.replies import Listing, listing
from app.dependencies import CallerDep, ScopeDep, WindowDep
from skillratchet.archive import events, kernels, workers
from skillratchet.archive.tables import Bench, Trial
from skillratchet.datasets.problems import check_problem
from skillratchet.errors import BadInputError
from skillratchet.kernels import KernelResult
from skillratchet.settings.kernel import KernelPolicy
from skillratchet.skills.text import decode

router = APIRouter(prefix="/kernels", tags=["kernels"])

MOST_SOLUTIONS, MOST_BYTES = 100, 2**20


class NewBench(KernelPolicy):
    problem: UploadFile = Field(description="Defines Model, get_inputs and get_init_inputs.")
    solutions: list[UploadFile] = Field(
        min_length=1, max_length=MOST_SOLUTIONS, description="Each defines ModelNew."
    )


class Error(BaseModel):
    """Why there is no result. It is never the solution's fault."""

    of: Literal["problem", "machine"]
    message: str


class SolutionView(BaseModel):
    name: str
    status: Literal["building", "measuring", "finished", "error"]
    result: KernelResult | None
    error: Error | None
    source: str | None = None  # left out of lists

    @classmethod
    def of(cls, trial: Trial) -> Self:
        waits = "measuring" if trial.queue == "gpu" else "building"
        error = trial.error and {
            "of": "problem" if trial.error["kind"] == "rejected" else "machine",
            "message": trial.error["message"],
        }
        status = "error" if error else "finished" if trial.finished else waits
        fields = {"status": status, "result": trial.result, "error": error}
        return cls.model_validate({"name": trial.payload["name"], **fields})


class BenchView(BaseModel):
    id: str
    status: Literal["running", "finished"]
    problem: str
    policy: KernelPolicy
    solutions: list[SolutionView]
    source: str | None = None  # the problem's, left out of lists
    unserved_queues: list[str] = []
    created_by: str
    created_at: datetime

    @classmethod
    def of(cls, bench: Bench) -> Self:
        return cls(
            id=bench.id,
            status="finished" if all(trial.finished for trial in bench.trials) else "running",
            problem=bench.problem,
            policy=KernelPolicy.model_validate(bench.policy),
            solutions=[SolutionView.of(trial) for trial in bench.trials],
            created_by=bench.created_by,
            created_at=bench.created_at,
        )


@router.post("", status_code=201)
def submit_bench(
    body: Annotated[NewBench, Form(media_type="multipart/form-data")],
    scope: ScopeDep,
    caller: CallerDep,
) -> BenchView:
    """Workers build and time each solution. Ask for the bench until it has finished."""
    problem, solutions = _source(body.problem), [_source(file) for file in body.solutions]
    check_problem(*problem)
    policy = KernelPolicy(**{name: getattr(body, name) for name in KernelPolicy.model_fields})
    bench = kernels.submit(scope, problem, solutions, policy, caller.name)
    events.record(scope, caller.name, f"benched {bench.problem}", f"kernels/{bench.id}")
    return get_bench(bench.id, scope)


@router.get("")
def list_benches(scope: ScopeDep, window: WindowDep) -> Listing[BenchView]:
    return listing(kernels.page(scope, window), window, BenchView.of)


@router.get("/{id}")
def get_bench(id: str, scope: ScopeDep) -> BenchView:
    bench = kernels.get(scope, id)
    view = BenchView.of(bench)
    for solution, trial in zip(view.solutions, bench.trials, strict=True):
        job = trial.payload["job"]
        view.source, solution.source = job["problem"], job["solution"]
    needed = {trial.queue for trial in bench.trials if not trial.finished}
    view.unserved_queues = sorted(needed - workers.served_queues(scope.session))
    return view


def _source(file: UploadFile) -> tuple[str, str]:
    name, data = file.filename or "kernel.py", file.file.read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise BadInputError(f"{name} is over the limit of 1 MB for a source file.")
    return name, decode(name, data)[0]
