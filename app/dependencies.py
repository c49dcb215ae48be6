"""Who is calling, and their transaction on the archive."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from skillratchet.archive import Archive, Scope, accounts
from skillratchet.archive.scope import Window


@dataclass(frozen=True)
class Caller:
    name: str
    project_id: str


def archive_of(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


ArchiveDep = Annotated[Archive, Depends(archive_of)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def caller_of(archive: ArchiveDep, bearer: Bearer) -> Caller:
    with archive.session() as session:
        token = accounts.find_token(session, bearer.credentials) if bearer else None
    if token is None:
        detail = "Send a valid token. `skillratchet token create NAME` makes one."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    return Caller(token.name, token.project_id)


CallerDep = Annotated[Caller, Depends(caller_of)]


def scope_of(request: Request, archive: ArchiveDep, caller: CallerDep) -> Iterator[Scope]:
    with archive.scope(caller.project_id, write=request.method != "GET") as scope:
        yield scope


def window_of(
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
) -> Window:
    return Window(limit, offset)


# Commits before the reply is sent, so that a client never reads ahead of its own write.
ScopeDep = Annotated[Scope, Depends(scope_of, scope="function")]
WindowDep = Annotated[Window, Depends(window_of)]
