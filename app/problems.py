"""Errors: RFC 9457 problem details for the API, and a page or a form's message for a browser."""

from collections.abc import Mapping
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from app.dependencies import is_api
from app.rendering import html, is_htmx, redirect
from skillratchet import disk
from skillratchet.archive import ArchiveUnavailableError, RaceError
from skillratchet.errors import BadInputError, ConflictError, NotFoundError, describe_invalid

STATUS_OF = {BadInputError: 422, NotFoundError: 404, ConflictError: 409}


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def install(app: FastAPI) -> None:
    known = (*STATUS_OF, HTTPException, RequestValidationError, RaceError, ArchiveUnavailableError)
    for kind in (*known, Exception):
        app.add_exception_handler(kind, respond)


def explain(error: Exception) -> tuple[int, str]:
    if disk.caused(error):
        return 507, "The server's disk is full, so nothing was stored. Free some space first."
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            return 422, describe_invalid(error.errors(), skip=1)
        case RaceError():
            return 409, "Another request changed the same thing just now. Try again."
        case ArchiveUnavailableError():
            return 503, f"The archive cannot be reached or written: {error.orig}"
    status = next((status for kind, status in STATUS_OF.items() if isinstance(error, kind)), None)
    return (status, str(error)) if status else (500, "The server failed. Its log has the cause.")


def respond(request: Request, error: Exception) -> Response:
    status, detail = explain(error)
    headers: Mapping[str, str] | None = getattr(error, "headers", None)
    printable = detail.encode(errors="replace").decode()
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=printable)
    if is_api(request):
        return JSONResponse(problem.model_dump(), status, headers, "application/problem+json")
    if status == 401:
        return _to_login(request)
    response = html("problem_message" if is_htmx(request) else "problem", problem=problem)
    response.status_code = status
    response.headers.update(headers or {})
    if request.method == "GET":  # a failed refresh leaves the page as it is, and tries again
        response.headers["HX-Reswap"] = "none"
    return response


def _to_login(request: Request) -> Response:
    wanted = f"{request.url.path}?{request.url.query}".removesuffix("?")
    resumable = request.method == "GET" and not is_htmx(request) and wanted != "/"
    return redirect(request, f"/login?{urlencode({'next': wanted})}" if resumable else "/login")
