"""Projects, members, invitations, tokens and the record of who did what."""

import logging
from datetime import datetime, timedelta

from fastapi import APIRouter, Request
from pydantic import AliasPath, Field

from app.api.replies import Listing, View, listing
from app.dependencies import AdminDep, ArchiveDep, Caller, ScopeDep, ViewerDep, WindowDep
from skillratchet.archive import accounts, deletion, events, invitations
from skillratchet.archive.scope import Page
from skillratchet.settings.team import NewProject, NewToken, RoleChoice, TeamRole

router = APIRouter(tags=["team"])
log = logging.getLogger(__name__)


class ProjectView(View):
    id: str = Field(validation_alias="project_id")
    name: str = Field(validation_alias=AliasPath("project", "name"))
    role: TeamRole


class MemberView(View):
    id: str = Field(validation_alias="user_id")
    name: str = Field(validation_alias=AliasPath("user", "name"))
    role: TeamRole
    created_at: datetime


class InvitationView(View):
    id: str
    role: TeamRole
    created_by: str
    expires_at: datetime
    link: str | None = None  # only in the reply that makes it


class TokenView(View):
    id: str
    name: str
    owner: str = Field(validation_alias=AliasPath("user", "name"))
    role: TeamRole
    created_at: datetime
    expires_at: datetime | None
    token: str | None = None  # only in the reply that makes it


class EventView(View):
    actor: str
    action: str
    subject: str | None
    created_at: datetime


@router.get("/projects")
def list_projects(caller: ViewerDep, window: WindowDep) -> Listing[ProjectView]:
    mine = caller.memberships
    page = Page(mine[window.offset : window.offset + window.limit], len(mine))
    return listing(page, window, ProjectView.model_validate)


@router.post("/projects", status_code=201)
def add_project(body: NewProject, caller: AdminDep, scope: ScopeDep) -> ProjectView:
    """For admins alone, since its maker becomes an admin and so can add connections."""
    new = accounts.create_project(scope.session, body.name)
    events.record(new, caller.name, "created the project")
    return ProjectView.model_validate(accounts.admit(new, caller.user.id, "admin"))


@router.delete("/projects/{project_id}", status_code=204)
def delete_project(project_id: str, confirm: str, caller: AdminDep, archive: ArchiveDep) -> None:
    """With everything in it, for good. `confirm` is its name."""
    with archive.scope(caller.project_id, write=True) as scope:
        deletion.delete_project(scope, confirm)
    log.warning("%s deleted the project %s.", caller.name, caller.project_name)
    archive.shrink()


@router.get("/members")
def list_members(scope: ScopeDep, window: WindowDep) -> Listing[MemberView]:
    return listing(accounts.members(scope, window), window, MemberView.model_validate)


@router.put("/members/{id}")
def change_role(id: str, body: RoleChoice, caller: AdminDep, scope: ScopeDep) -> MemberView:
    member = accounts.change_role(scope, id, body.role)
    events.record(scope, caller.name, f"gave {member.user.name} the {body.role} role")
    return MemberView.model_validate(member)


@router.delete("/members/{id}", status_code=204)
def remove_member(id: str, caller: AdminDep, scope: ScopeDep) -> None:
    events.record(scope, caller.name, f"removed {accounts.remove_member(scope, id).user.name}")


@router.post("/invitations", status_code=201)
def invite(
    body: RoleChoice, request: Request, caller: AdminDep, scope: ScopeDep, archive: ArchiveDep
) -> InvitationView:
    """The link admits one person, within a week. It cannot be shown again."""
    invitation, secret = invitations.create(scope, body.role, caller.user.id, caller.name)
    events.record(scope, caller.name, f"made an invitation for the {body.role} role")
    view = InvitationView.model_validate(invitation)
    view.link = archive.config.link(str(request.base_url), f"/join/{secret}")
    return view


@router.get("/invitations")
def list_invitations(_: AdminDep, scope: ScopeDep, window: WindowDep) -> Listing[InvitationView]:
    return listing(invitations.page(scope, window), window, InvitationView.model_validate)


@router.delete("/invitations/{id}", status_code=204)
def withdraw_invitation(id: str, caller: AdminDep, scope: ScopeDep) -> None:
    invitations.revoke(scope, id)
    events.record(scope, caller.name, "withdrew an invitation")


@router.post("/tokens", status_code=201)
def add_token(body: NewToken, caller: ViewerDep, archive: ArchiveDep) -> TokenView:
    """It acts as its maker, with at most this role. It cannot be shown again."""
    caller.require(body.role or "viewer")
    role, lifetime = body.role or caller.role, timedelta(body.days) if body.days else None
    name = f"{caller.user.name} ({body.name})"  # so that none can sign the record as another
    with archive.scope(caller.project_id, write=True) as scope:
        secret = accounts.create_token(scope, name, lifetime, caller.user.id, role)
        events.record(scope, caller.name, f"made the {role} token {body.name}")
        view = TokenView.model_validate(accounts.find_token(scope.session, secret))
    view.token = secret
    return view


@router.get("/tokens")
def list_tokens(caller: ViewerDep, scope: ScopeDep, window: WindowDep) -> Listing[TokenView]:
    """The caller's own, or for an admin everyone's."""
    return listing(accounts.tokens(scope, _only(caller), window), window, TokenView.model_validate)


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(id: str, caller: ViewerDep, archive: ArchiveDep) -> None:
    with archive.scope(caller.project_id, write=True) as scope:
        token = accounts.revoke_token(scope, id, _only(caller))
        events.record(scope, caller.name, f"revoked the token {token.name}")


@router.get("/events")
def list_events(scope: ScopeDep, window: WindowDep) -> Listing[EventView]:
    return listing(events.page(scope, window), window, EventView.model_validate)


def _only(caller: Caller) -> str | None:
    return None if caller.can("admin") else caller.user.id
