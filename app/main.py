"""The web application."""

from importlib.metadata import version

from fastapi import FastAPI

from app import api, problems
from skillratchet.archive import Archive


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
    app.include_router(api.router)

    @app.get("/healthz", tags=["health"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app
