"""The REST API, one module a resource."""

from fastapi import APIRouter

from app.api import connections, datasets, rollouts, runs, skills
from app.problems import Problem

_PROBLEM = {"schema": Problem.model_json_schema()}

router = APIRouter(
    prefix="/api/v1",
    responses={
        "4XX": {"description": "Refused", "content": {"application/problem+json": _PROBLEM}}
    },
)
for resource in (connections, skills, datasets, runs, rollouts):
    router.include_router(resource.router)
