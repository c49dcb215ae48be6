"""The dashboard, one module a page. A page changes things only through the API's own functions."""

from fastapi import APIRouter, Depends

from app.dependencies import viewer_of
from app.pages import (
    connections,
    datasets,
    door,
    history,
    home,
    infinity,
    kernels,
    new_run,
    runs,
    skills,
    steps,
    team,
)

router = APIRouter(include_in_schema=False)
router.include_router(door.router)
# new_run and history come before runs, whose /runs/{id} would take their paths
for page in (
    home,
    connections,
    skills,
    datasets,
    new_run,
    history,
    runs,
    steps,
    infinity,
    kernels,
    team,
):
    router.include_router(page.router, prefix="/p/{project_id}", dependencies=[Depends(viewer_of)])
