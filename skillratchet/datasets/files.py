"""The files that come with a dataset, and how its tasks refer to them."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from hashlib import sha256

from skillratchet.errors import BadInputError
from skillratchet.skills.packing import PackedFile, check_path
from skillratchet.skills.text import decode


class Attachments:
    """Those of an upload's files that tasks use become blobs."""

    def __init__(self, files: Mapping[str, PackedFile]) -> None:
        self.files = files
        self.blobs: dict[str, bytes] = {}
        self._hashes: dict[str, str] = {}

    def keep(self, content: bytes) -> str:
        self.blobs[blob := sha256(content).hexdigest()] = content
        return blob

    def blob(self, path: str) -> str:
        if path not in self._hashes:
            self._hashes[path] = self.keep(self.files[path].content)
        return self._hashes[path]

    def text(self, path: str) -> str:
        return decode(path, self.files[path].content)[0]

    def under(self, prefix: str) -> dict[str, str]:
        """The paths in a folder, by their part after it."""
        return {path.removeprefix(prefix): path for path in self._folders.get(prefix[:-1], ())}

    def find(self, source: str, reference: str) -> str:
        """A path starts at the file that gives it. In evals.json it starts one folder higher."""
        folder, written = posixpath.dirname(source), reference.replace("\\", "/")
        for path in (written, f"../{written}", written.partition("/")[2] or written):
            found = posixpath.normpath(posixpath.join(folder, path))
            if found in self.files or found in self._folders:
                return found
        advice = "" if self.files else " Give the tasks and their files as one folder or zip."
        raise BadInputError(f"the file {reference[:200]!r} is not in the dataset.{advice}")

    def find_file(self, source: str, reference: str) -> str:
        if (found := self.find(source, reference)) not in self.files:
            raise BadInputError(f"{reference!r} is a folder, and must be a file.")
        return found

    def inputs(
        self, source: str, references: Sequence[str], prompt: str, hidden: Collection[str]
    ) -> dict[str, str]:
        """Blobs by their place in the workspace."""
        placed: dict[str, str] = {}
        for reference in references:
            if (found := self.find(source, reference)) in hidden:
                raise BadInputError(f"{reference!r} is for the grader, so it cannot be an input.")
            for place, path in self._places(found, reference, prompt).items():
                check_path(place)
                if path not in hidden and placed.setdefault(place, path) != path:
                    raise BadInputError(f"two of its files are named {place!r}.")
        return {place: self.blob(path) for place, path in placed.items()}

    def requirements(self, source: str) -> list[str]:
        path = posixpath.join(posixpath.dirname(source), "requirements.txt")
        return read_requirements(self.text(path)) if path in self.files else []

    def _places(self, found: str, reference: str, prompt: str) -> dict[str, str]:
        """A file goes to the top, as do a folder's contents, unless the prompt gives its path."""
        written = posixpath.normpath(reference.replace("\\", "/"))
        if found in self.files:
            return {written if written in prompt else posixpath.basename(found): found}
        top = f"{written}/" if f"{written}/" in prompt else ""
        return {top + path.removeprefix(f"{found}/"): path for path in self._folders[found]}

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {}
        for path in sorted(self.files):
            folder = path
            while folder := posixpath.dirname(folder):
                folders.setdefault(folder, []).append(path)
        return folders


def read_requirements(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip("\ufeff \t") for line in text.splitlines())
    return [line for line in lines if line]
