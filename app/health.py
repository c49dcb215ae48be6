"""What a load balancer or a container's health check asks, without a token."""

from fastapi import APIRouter, Response

from app.dependencies import ArchiveDep
from skillratchet.archive import ArchiveError, migrate

PROBES = ("/healthz", "/readyz")

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def health() -> dict[str, str]:
    """The process answers."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"description": "Not ready"}})
def readiness(archive: ArchiveDep, response: Response) -> dict[str, str]:
    """It can serve. That takes no broker, since a lost wake-up is sent again."""
    try:
        with archive.session() as session:
            current = migrate.revision_of(session.connection()) == migrate.revisions()[0]
        status = "ok" if current else "The archive is of another release."
    except ArchiveError:  # the cause names hosts, so it is not for strangers
        status = "The archive cannot be reached."
    response.status_code = 200 if status == "ok" else 503
    return {"status": status}
