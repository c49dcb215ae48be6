"""Builds by content, failures included. One file each, published whole or not at all."""

import contextlib
import json
import os
import tempfile
from pathlib import Path
from typing import cast

from worker.kernels.job import Build

MAX_BYTES = 2 << 30


class BuildCache:
    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)

    def get(self, key: str) -> Build | None:
        path = self._folder / f"{key}.json"
        try:
            os.utime(path)
            return cast(Build, json.loads(path.read_bytes()) | {"cached": True})
        except (FileNotFoundError, ValueError):
            return None

    def put(self, key: str, build: Build) -> None:
        with tempfile.NamedTemporaryFile("w", dir=self._folder, delete=False) as draft:
            json.dump(build, draft)
        Path(draft.name).replace(self._folder / f"{key}.json")
        with contextlib.suppress(FileNotFoundError):  # another process is evicting too
            self._evict_least_recent()

    def _evict_least_recent(self) -> None:
        entries = [(path.stat(), path) for path in self._folder.glob("*.json")]
        total = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
            total += status.st_size
            if total > self._max_bytes:
                path.unlink()
