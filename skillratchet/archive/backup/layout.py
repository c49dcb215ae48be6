"""A backup is gzipped JSON Lines: a `Header`, then each table as a `Section` and its rows.

Tables are read from the database and not from the models, so an earlier release's fit too.
"""

from base64 import b64decode, b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Column, Connection, DateTime, LargeBinary, MetaData, Table

from skillratchet.archive.tables import Table as Model


class Header(BaseModel):
    format: Literal["skillratchet-archive-1"]
    revision: str
    release: str
    created_at: datetime
    rows: dict[str, int]  # by table, in the order of the file


class Section(BaseModel):
    table: str
    columns: list[str]


@dataclass(frozen=True)
class Codec:
    dump: Callable[[Any], str]
    load: Callable[[str], Any]


_CODECS = {
    DateTime: Codec(datetime.isoformat, datetime.fromisoformat),
    LargeBinary: Codec(lambda content: b64encode(content).decode(), b64decode),
}


def codecs_of(columns: Sequence[Column[Any]]) -> dict[int, Codec]:
    """By position, for the columns whose values JSON has no word for."""
    return {
        position: codec
        for position, column in enumerate(columns)
        for kind, codec in _CODECS.items()
        if isinstance(column.type, kind)
    }


def tables_in(connection: Connection) -> dict[str, Table]:
    """Each comes after those that it refers to. Other programs' tables are none of ours."""
    found = MetaData()
    found.reflect(connection)
    return {table.name: table for table in found.sorted_tables if _is_ours(table)}


def _is_ours(table: Table) -> bool:
    """When a migration drops or renames a table, its old name must be added here."""
    return table.name in Model.metadata.tables
