"""Files' bytes, named by their hash."""

from collections.abc import Iterable
from hashlib import sha256

from skillratchet.archive.scope import Scope
from skillratchet.archive.sql import chunks, insert_new
from skillratchet.archive.tables import Blob


def store(scope: Scope, contents: Iterable[bytes]) -> list[str]:
    rows = [
        {"project_id": scope.project_id, "hash": sha256(content).hexdigest(), "content": content}
        for content in contents
    ]
    insert_new(scope.session, Blob, rows)
    return [str(row["hash"]) for row in rows]


def load(scope: Scope, hashes: Iterable[str]) -> dict[str, bytes]:
    return {
        blob.hash: blob.content
        for chunk in chunks(list(hashes))
        for blob in scope.session.scalars(scope.select(Blob).where(Blob.hash.in_(chunk)))
    }
