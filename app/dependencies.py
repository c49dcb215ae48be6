"""Who is calling, what they may do, and their transaction on the archive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from skillratchet.archive import Archive, Scope, Session, accounts, logins
from skillratchet.archive.scope import Window
from skillratchet.archive.tables import Member, Token, User
from skillratchet.errors import NotFoundError
from skillratchet.settings.team import TeamRole, rank

API = "/api/v1"
COOKIE = "skillratchet_session"


@dataclass(frozen=True)
class Caller:
    name: str  # as the record shows it
    user: User
    project_id: str
    project_name: str
    role: str
    memberships: Sequence[Member]

    def can(self, role: TeamRole) -> bool:
        return rank(self.role) >= rank(role)

    def require(self, role: TeamRole) -> None:
        if not self.can(role):
            raise HTTPException(403, f"This needs the {role} role, and yours is {self.role}.")


def archive_of(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


def is_api(request: Request) -> bool:
    return bool(request.scope["path"].startswith("/api/"))


ArchiveDep = Annotated[Archive, Depends(archive_of)]
bearer_of = HTTPBearer(auto_error=False)
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer_of)]
ProjectName = Annotated[
    str | None, Query(alias="project", description="A name or id. Default: the token's project.")
]


def browser_user(request: Request, session: Session) -> User | None:
    secret = request.cookies.get(COOKIE)
    return logins.user_of(session, secret) if secret else None


def logged_in(request: Request, session: Session) -> User:
    if user := browser_user(request, session):
        return user
    raise HTTPException(401, "Log in first.")


def token_of(session: Session, bearer: HTTPAuthorizationCredentials | None) -> Token:
    if token := bearer and accounts.find_token(session, bearer.credentials):
        return token
    detail = "Send a valid token. `skillratchet token create NAME` makes one."
    raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def viewer_of(
    request: Request, archive: ArchiveDep, bearer: Bearer, named: ProjectName = None
) -> Caller:
    """The API takes only tokens, and pages take only the cookie."""
    with archive.session() as session:
        if not is_api(request):
            user = logged_in(request, session)
            return _in_project(session, user, user.name, request.path_params["project_id"], "admin")
        token = token_of(session, bearer)
        project = request.path_params.get("project_id") or named or token.project_id
        return _in_project(session, token.user, token.name, project, token.role)


def _in_project(session: Session, user: User, name: str, project: str, most: str) -> Caller:
    memberships = accounts.memberships(session, user.id)
    by_name = {member.project.name: member for member in memberships}
    if member := (by_name | {member.project_id: member for member in memberships}).get(project):
        role = min(member.role, most, key=rank)
        return Caller(name, user, member.project_id, member.project.name, role, memberships)
    raise NotFoundError("There is no such project, or you are not one of its members.")


# For the few changes that a viewer may make: their own tokens.
ViewerDep = Annotated[Caller, Depends(viewer_of)]


def caller_of(request: Request, caller: ViewerDep) -> Caller:
    caller.require("viewer" if request.method == "GET" else "member")
    return caller


def admin_of(caller: ViewerDep) -> Caller:
    caller.require("admin")
    return caller


CallerDep = Annotated[Caller, Depends(caller_of)]
AdminDep = Annotated[Caller, Depends(admin_of)]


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
