"""The archive: the only code that writes queries."""

from sqlalchemy import exc
from sqlalchemy.orm import Session

from skillratchet.archive.database import Archive
from skillratchet.archive.scope import Scope

ArchiveError = exc.SQLAlchemyError
ArchiveUnavailableError = exc.OperationalError  # down, locked, or out of disk
RaceError = exc.IntegrityError

__all__ = ["Archive", "ArchiveError", "ArchiveUnavailableError", "RaceError", "Scope", "Session"]
