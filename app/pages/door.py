"""Logging in and out, joining by invitation, and one's own password."""

import re
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from app import passwords
from app.dependencies import COOKIE, ArchiveDep, browser_user, logged_in
from app.pages.screen import FieldsDep, parsed
from app.rendering import html, redirect
from skillratchet.archive import Archive, accounts, invitations, logins, runs
from skillratchet.errors import NotFoundError
from skillratchet.settings.team import NewAccount, NewPassword

router = APIRouter()

Field = Annotated[str, Form(max_length=2000)]
_OWN_PATH = re.compile(r"/(p|join|runs)/[!-~]*")


@router.get("/")
def first_project(request: Request, archive: ArchiveDep) -> Response:
    with archive.session() as session:
        memberships = accounts.memberships(session, logged_in(request, session).id)
    if not memberships:
        raise NotFoundError("You are in no project. Ask an admin for an invitation.")
    return redirect(request, f"/p/{memberships[0].project_id}/")


@router.get("/runs/{id}")
def find_run(id: str, request: Request, archive: ArchiveDep) -> Response:
    """The link that the command line prints, which names no project."""
    with archive.session() as session:
        memberships = accounts.memberships(session, logged_in(request, session).id)
    for member in memberships:
        with archive.scope(member.project_id) as scope, suppress(NotFoundError):
            return redirect(request, f"/p/{member.project_id}/runs/{runs.get(scope, id).id}")
    raise NotFoundError("There is no such run in any project of yours.")


@router.get("/login")
def login_page(next: str = "/") -> Response:
    return html("login", next=next)


@router.post("/login")
def log_in(
    request: Request, archive: ArchiveDep, name: Field, password: Field, next: Field = "/"
) -> Response:
    user = passwords.check(archive, name, password.strip(), _address(request))
    return _enter(request, archive, user.id, next if _OWN_PATH.fullmatch(next) else "/")


@router.get("/login/{secret}")
def follow_link(secret: str, request: Request, archive: ArchiveDep) -> Response:
    with archive.session(write=True) as session:
        user_id, known = (
            logins.use_up(session, secret, is_link=True),
            browser_user(request, session),
        )
    if user_id:
        return _enter(request, archive, user_id, "/")
    if known:
        return redirect(request, "/")
    raise NotFoundError("This link was used or has expired. `skillratchet login` prints another.")


@router.post("/logout")
def log_out(request: Request, archive: ArchiveDep) -> Response:
    with archive.session(write=True) as session:
        logins.use_up(session, request.cookies.get(COOKIE, ""))
    response = redirect(request, "/login")
    response.delete_cookie(COOKIE)
    return response


@router.get("/join/{secret}")
def invitation_page(secret: str, request: Request, archive: ArchiveDep) -> Response:
    with archive.session() as session:
        invitation, user = invitations.find(session, secret), browser_user(request, session)
        return html("join", invitation=invitation, user=user, path=f"/join/{secret}")


@router.post("/join/{secret}")
def join(secret: str, request: Request, fields: FieldsDep, archive: ArchiveDep) -> Response:
    with archive.session(write=True) as session:
        invitations.find(session, secret)  # before anything costly is done for a stranger
        if not (user := browser_user(request, session)):
            account = parsed(NewAccount, fields)
            user = logins.create_user(session, account.name, passwords.hashed(account.password))
        member = invitations.accept(session, secret, user)
    return _enter(request, archive, user.id, f"/p/{member.project_id}/")


@router.post("/password")
def change_password(request: Request, fields: FieldsDep, archive: ArchiveDep) -> Response:
    with archive.session() as session:
        user = logged_in(request, session)
    change = parsed(NewPassword, fields)
    if user.password_hash:
        current = change.current.get_secret_value() if change.current else ""
        passwords.check(archive, user.name, current, _address(request))
    password_hash = passwords.hashed(change.password)
    with archive.session(write=True) as session:
        logins.set_password(session, user.id, password_hash)
    return _with_session(html("password_saved"), request, archive, user.id)


def _enter(request: Request, archive: Archive, user_id: str, path: str) -> Response:
    return _with_session(redirect(request, path), request, archive, user_id)


def _with_session(response: Response, request: Request, archive: Archive, user_id: str) -> Response:
    with archive.session(write=True) as session:
        logins.use_up(session, request.cookies.get(COOKIE, ""))
        secret = logins.create(session, user_id)
    public = archive.config.public_url
    behind_tls = public and public.scheme == "https" and public.host == request.url.hostname
    response.set_cookie(
        COOKIE,
        secret,
        max_age=int(logins.SESSION_LIFETIME.total_seconds()),
        secure=bool(behind_tls) or request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return response


def _address(request: Request) -> str:
    return request.client.host if request.client else ""
