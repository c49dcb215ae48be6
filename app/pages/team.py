"""The team, its tokens, and the record of who did what."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from app.api import team as api
from app.dependencies import AdminDep, ArchiveDep, ScopeDep
from app.pages.screen import FieldsDep, PageDep, ScreenDep, parsed
from app.rendering import redirect
from skillratchet.archive.scope import Window
from skillratchet.settings.team import NewProject, NewToken, RoleChoice

router = APIRouter()

ChosenRole = Annotated[RoleChoice, Form()]


@router.get("/team")
def team_page(screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    caller = screen.caller
    invitations = api.list_invitations(caller, scope, Window()).items if caller.can("admin") else []
    members = api.list_members(scope, window)
    return screen.show("team", members=members, window=window, invitations=invitations)


@router.post("/members/{id}")
def change_role(
    id: str, body: ChosenRole, screen: ScreenDep, caller: AdminDep, scope: ScopeDep
) -> Response:
    api.change_role(id, body, caller, scope)
    return screen.go("/team")


@router.post("/members/{id}/remove")
def remove_member(id: str, screen: ScreenDep, caller: AdminDep, scope: ScopeDep) -> Response:
    api.remove_member(id, caller, scope)
    return redirect(screen.request, "/") if id == caller.user.id else screen.go("/team")


@router.post("/invitations")
def invite(
    body: ChosenRole, screen: ScreenDep, caller: AdminDep, scope: ScopeDep, archive: ArchiveDep
) -> Response:
    made = api.invite(body, screen.request, caller, scope, archive)
    return screen.show("secret", label="Invitation link", secret=made.link)


@router.post("/invitations/{id}/withdraw")
def withdraw(id: str, screen: ScreenDep, caller: AdminDep, scope: ScopeDep) -> Response:
    api.withdraw_invitation(id, caller, scope)
    return screen.go("/team")


@router.post("/projects")
def add_project(
    body: Annotated[NewProject, Form()], screen: ScreenDep, caller: AdminDep, scope: ScopeDep
) -> Response:
    return redirect(screen.request, f"/p/{api.add_project(body, caller, scope).id}/")


@router.post("/delete")
def delete_project(
    confirm: Annotated[str, Form()], screen: ScreenDep, caller: AdminDep, archive: ArchiveDep
) -> Response:
    api.delete_project(caller.project_id, confirm, caller, archive)
    return redirect(screen.request, "/")


@router.get("/account")
def account_page(screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    return screen.show(
        "account", tokens=api.list_tokens(screen.caller, scope, window), window=window
    )


@router.post("/tokens")
def add_token(screen: ScreenDep, fields: FieldsDep, archive: ArchiveDep) -> Response:
    made = api.add_token(parsed(NewToken, fields), screen.caller, archive)
    return screen.show("secret", label="New token", secret=made.token)


@router.post("/tokens/{id}/revoke")
def revoke_token(id: str, screen: ScreenDep, archive: ArchiveDep) -> Response:
    api.revoke_token(id, screen.caller, archive)
    return screen.go("/account")


@router.get("/activity")
def activity_page(screen: ScreenDep, scope: ScopeDep, window: PageDep) -> Response:
    return screen.show("activity", found=api.list_events(scope, window), window=window)
