"""Versions as a bare git repository. It needs no git, and the same input gives the same bytes."""

from collections.abc import Sequence
from datetime import datetime
from stat import S_IFREG

from dulwich.index import commit_tree
from dulwich.object_store import MemoryObjectStore
from dulwich.objects import Blob, Commit, ObjectID

from skillratchet.skills import Skill

AUTHOR = b"Skill Ratchet <>"


class History:
    def __init__(self, when: datetime) -> None:
        self._store, self._time = MemoryObjectStore(), int(when.timestamp())
        self._head: Sequence[ObjectID] = ()

    def commit(self, skill: Skill, message: str) -> str:
        """Returns the commit's id."""
        entries = []
        for path, file in skill.files.items():
            blob = Blob.from_string(file.content)
            self._store.add_object(blob)
            entries.append((path.encode(), blob.id, S_IFREG | file.mode))
        commit = Commit()
        commit.tree, commit.parents = commit_tree(self._store, entries), [*self._head]
        commit.author = commit.committer = AUTHOR
        commit.author_time = commit.commit_time = self._time
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.replace("\0", "").encode() + b"\n"
        self._store.add_object(commit)
        self._head = [commit.id]
        return commit.id.decode()

    def files(self) -> dict[str, bytes]:
        objects = {
            f"objects/{id[:2].decode()}/{id[2:].decode()}": self._store[id].as_legacy_object()
            for id in self._store
        }
        return objects | {
            "HEAD": b"ref: refs/heads/main\n",
            "refs/heads/main": self._head[0] + b"\n",
            "config": b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n",
        }
