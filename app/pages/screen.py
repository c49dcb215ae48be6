"""What every page of a project needs: its frame, its links and its form's fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import urlencode

from fastapi import Depends, Query, Request, Response
from pydantic import BaseModel, ValidationError

from app.dependencies import ViewerDep
from app.rendering import html, redirect
from skillratchet.archive.scope import Window
from skillratchet.errors import BadInputError, describe_invalid

Model = TypeVar("Model", bound=BaseModel)
PAGE_SIZE = 50


@dataclass
class Screen:
    request: Request
    caller: ViewerDep

    @property
    def base(self) -> str:
        return f"/p/{self.caller.project_id}"

    def show(self, template: str, **values: object) -> Response:
        return html(template, me=self.caller, base=self.base, here=self.here, **values)

    def go(self, path: str) -> Response:
        return redirect(self.request, self.base + path)

    def here(self, path: str | None = None, /, **changes: object) -> str:
        """This page's address with some of its query changed. Paging starts afresh."""
        given = self.request.query_params
        query = {name: list(filter(None, given.getlist(name))) for name in given}
        changed = {**query, "offset": None, **changes}
        kept = urlencode({name: value for name, value in changed.items() if value}, doseq=True)
        return f"{self.base + path if path else self.request.url.path}?{kept}".removesuffix("?")


def page_of(offset: Annotated[int, Query(ge=0, le=10**9)] = 0) -> Window:
    return Window(PAGE_SIZE, offset)


async def fields_of(request: Request) -> dict[str, str]:
    """The text fields that were filled in. Name it before a scope, which may lock the archive."""
    form = await request.form()
    return {name: v.strip() for name, v in form.items() if isinstance(v, str) and v.strip()}


def listed(fields: Mapping[str, str], name: str) -> list[str]:
    return [item.strip() for item in fields.get(name, "").split(",") if item.strip()]


def ticked(fields: Mapping[str, str], name: str) -> list[str]:
    """The options chosen in the macro `ticks`."""
    return [option for field, option in fields.items() if field.startswith(f"{name}.")]


def parsed(model: type[Model], values: Mapping[str, object]) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise BadInputError(describe_invalid(error.errors())) from None


ScreenDep = Annotated[Screen, Depends()]
PageDep = Annotated[Window, Depends(page_of)]
FieldsDep = Annotated[dict[str, str], Depends(fields_of)]
