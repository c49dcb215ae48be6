"""The one way to reach a project's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from skillratchet.archive.tables import ProjectTable
from skillratchet.errors import NotFoundError

T = TypeVar("T")
Row = TypeVar("Row", bound=ProjectTable)


@dataclass(frozen=True)
class Window:
    limit: int = 100
    offset: int = 0


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    total: int


@dataclass(frozen=True)
class Scope:
    session: Session
    project_id: str

    def select(self, table: type[Row]) -> Select[Row]:
        return select(table).where(table.project_id == self.project_id)

    def find(self, table: type[Row], *conditions: ColumnElement[bool]) -> Row | None:
        return self.session.scalars(self.select(table).where(*conditions).limit(1)).first()

    def get(self, table: type[Row], what: str, *conditions: ColumnElement[bool]) -> Row:
        if (row := self.find(table, *conditions)) is None:
            raise NotFoundError(f"There is no {what} in this project.")
        return row

    def add(self, row: Row) -> Row:
        row.project_id = self.project_id
        self.session.add(row)
        self.session.flush()
        return row

    def page(self, query: Select[T], window: Window, *order: Any) -> Page[T]:
        total = self.session.scalar(select(func.count()).select_from(query.subquery()))
        rows = self.session.scalars(
            query.order_by(*order).limit(window.limit).offset(window.offset)
        )
        return Page(rows.all(), total or 0)
