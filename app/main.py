"""The web application."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app import api, health, pages, problems
from app.guard import Guard
from app.request_log import RequestLog
from skillratchet.archive import Archive
from skillratchet.paths import STATIC


def create_app(archive: Archive) -> FastAPI:
    app = FastAPI(
        title="Skill Ratchet",
        version=version("skillratchet"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # both load scripts from a CDN
        redoc_url=None,
    )
    app.state.archive = archive
    problems.install(app)
    app.add_middleware(Guard, config=archive.config)
    app.add_middleware(RequestLog)
    app.include_router(health.router)
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app
