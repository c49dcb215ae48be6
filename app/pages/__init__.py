"""The dashboard, one module a page. A page changes things only through the API's own functions."""

from fastapi import APIRouter, Depends

from app.dependencies import viewer_of
from app.pages import (
    connections,
    datasets,
    door,
    generations,
    history,
    home,
    infinity,
    kernels,
    new_run,
    runs,
    skills,
    steps,
    team,
    transfer,
)

router = APIRouter(include_in_schema=False)
router.include_router(door.router)
# new_run, history and transfer come before runs, whose /runs/{id} would take their paths
for page in (
    home,
    connections,
    skills,
    datasets,
    generations,
    new_run,
    history,
    transfer,
    runs,
    steps,
    infinity,
    kernels,
    team,
):
    router.include_router(page.router, prefix="/p/{project_id}", dependencies=[Depends(viewer_of)])
