"""Shapes of reply that several resources share."""

from collections.abc import Callable
from typing import Generic, TypeVar
from urllib.parse import quote

from fastapi import Response
from pydantic import BaseModel, ConfigDict

from skillratchet.archive.scope import Page, Window
from skillratchet.skills import Skill, to_zip

Row = TypeVar("Row")
Item = TypeVar("Item")


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Listing(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    next_offset: int | None


def listing(page: Page[Row], window: Window, view: Callable[[Row], Item]) -> Listing[Item]:
    end = window.offset + len(page.items)
    return Listing(
        items=[view(row) for row in page.items],
        total=page.total,
        next_offset=end if end < page.total else None,
    )


class ZipResponse(Response):
    media_type = "application/zip"


def attachment(filename: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename, safe='')}"}


def zipped(skill: Skill) -> ZipResponse:
    return ZipResponse(to_zip(skill), headers=attachment(f"{skill.name}.zip"))
