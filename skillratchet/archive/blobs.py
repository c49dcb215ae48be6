"""Files' bytes, named by their hash."""

from collections.abc import Iterable
from hashlib import sha256

from sqlalchemy import func, select
from sqlalchemy.orm import aliased

from skillratchet.archive.scope import Scope
from skillratchet.archive.sql import CHUNK, insert_new
from skillratchet.archive.tables import Blob
from skillratchet.batches import chunks


def store(scope: Scope, contents: Iterable[bytes], made_by: str = "") -> list[str]:
    """Without a run in `made_by`, they are kept for as long as the project."""
    owners = {"project_id": scope.project_id, "made_by": made_by}
    rows = [
        owners | {"hash": sha256(content).hexdigest(), "content": content} for content in contents
    ]
    insert_new(scope.session, Blob, rows)
    return [str(row["hash"]) for row in rows]


def load(scope: Scope, hashes: Iterable[str]) -> dict[str, bytes]:
    other = aliased(Blob)
    copies = (other.project_id == Blob.project_id, other.hash == Blob.hash)
    first = select(func.min(other.made_by)).where(*copies).scalar_subquery()
    query = scope.select(Blob).where(Blob.made_by == first)
    return {
        blob.hash: blob.content
        for chunk in chunks(list(hashes), CHUNK)
        for blob in scope.session.scalars(query.where(Blob.hash.in_(chunk)))
    }
