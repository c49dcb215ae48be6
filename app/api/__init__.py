"""The REST API, one module a resource."""

from fastapi import APIRouter

from app.api import (
    connections,
    datasets,
    examples,
    generations,
    groups,
    history,
    infinity,
    kernels,
    releases,
    rollouts,
    runs,
    skills,
    team,
    triggers,
    workers,
)
from app.dependencies import API
from app.problems import Problem

_PROBLEM = {"schema": Problem.model_json_schema()}

router = APIRouter(
    prefix=API,
    responses={
        "4XX": {"description": "Refused", "content": {"application/problem+json": _PROBLEM}}
    },
)
# history comes before runs, whose /runs/{id} would take /runs/compare
for resource in (
    connections,
    skills,
    datasets,
    generations,
    history,
    groups,
    runs,
    rollouts,
    triggers,
    infinity,
    releases,
    kernels,
    examples,
    team,
    workers,
):
    router.include_router(resource.router)
