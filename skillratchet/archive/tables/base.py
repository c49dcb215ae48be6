"""Column types and mixins that all tables share."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, DateTime, Dialect, Double, ForeignKey, MetaData, Text
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.expression import FunctionElement
from sqlalchemy.types import TypeDecorator

Json = dict[str, Any]


class SafeText(TypeDecorator[str]):
    """Text without NUL or lone surrogates, which a model may write and a database refuses."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd").encode(errors="replace").decode()


class _Searchable(FunctionElement[Any]):
    """PostgreSQL stores JSON with NUL or half a surrogate in it, but then reads no field of it."""

    type = JSON()
    inherit_cache = True


@compiles(_Searchable)
def _searchable(element: _Searchable, compiler: SQLCompiler, **options: Any) -> str:
    column = compiler.process(element.clauses, **options)
    if compiler.dialect.name != "postgresql":
        return column
    unreadable = r"\\u(0000|d[89a-f][0-9a-f]{2})"
    return rf"(regexp_replace({column}::text, '{unreadable}', '\\ufffd', 'g')::json)"


class Document(JSON):
    """JSON whose fields a query can read, whatever text a person or a model put in the others."""

    class Comparator(JSON.Comparator[Any]):
        def __getitem__(self, index: Any) -> Any:
            return _Searchable(self.expr)[index]

    comparator_factory = Comparator


class UtcTime(TypeDecorator[datetime]):
    """SQLite drops the zone, so it is stored without one everywhere."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def new_id() -> str:
    return secrets.token_hex(6)


def utc_now() -> datetime:
    return datetime.now(UTC)


Id = Annotated[str, mapped_column(primary_key=True, default=new_id)]
Created = Annotated[datetime, mapped_column(default=utc_now)]


def owner(column: str) -> ForeignKey:
    """A reference to a row whose deletion takes this one along."""
    return ForeignKey(column, ondelete="CASCADE")


class Table(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: SafeText,
        int: BigInteger,
        float: Double,
        datetime: UtcTime,
        Json: Document(none_as_null=True),
    }


class ProjectTable(Table):
    """A row that belongs to one project, and is reached through `Scope`."""

    __abstract__ = True

    project_id: Mapped[str] = mapped_column(owner("projects.id"))


class Leased:
    """Work that one worker at a time advances."""

    id: Mapped[Id]
    created_at: Mapped[Created]
    epoch: Mapped[int] = mapped_column(default=0)  # the fence: raised by every claim
    lease_until: Mapped[float] = mapped_column(default=0)  # by the database's clock
    attempts: Mapped[int] = mapped_column(default=0)  # claims in a row that ended in a crash
