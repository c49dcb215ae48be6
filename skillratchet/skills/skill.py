"""A version of a skill: an immutable set of files, named by its content."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from skillratchet.errors import BadInputError
from skillratchet.skills.front_matter import FrontMatter, parse_front_matter, slug
from skillratchet.skills.packing import Limits, PackedFile, check_path
from skillratchet.skills.text import estimate_tokens

SKILL_MD = "SKILL.md"
SKILL_LIMITS = Limits("skill", megabytes=50, files=2_000)

SkillFile = PackedFile


@dataclass(frozen=True)
class Skill:
    """Any Skill is within the limits, and can be written to any disk without leaving its folder."""

    files: Mapping[str, SkillFile]

    def __post_init__(self) -> None:
        SKILL_LIMITS.check(sum(len(file.content) for file in self.files.values()), len(self.files))
        _check_paths(self.files)
        object.__setattr__(self, "files", dict(sorted(self.files.items())))

    def __hash__(self) -> int:
        return hash(self.hash)

    @cached_property
    def hash(self) -> str:
        digest = hashlib.sha256()
        for path, file in self.files.items():
            digest.update(f"{path}\0{file.executable:d}\0{len(file.content)}\0".encode())
            digest.update(file.content)
        return digest.hexdigest()

    @cached_property
    def text(self) -> str:
        """The whole of SKILL.md."""
        return self.files.get(SKILL_MD, SkillFile(b"")).text or ""

    @cached_property
    def front_matter(self) -> FrontMatter:
        return parse_front_matter(self.text)

    @cached_property
    def name(self) -> str:
        """The declared name, made safe to use as a folder's."""
        return slug(self.front_matter.text_of("name")) or "skill"

    @cached_property
    def description(self) -> str:
        return self.front_matter.text_of("description")

    @cached_property
    def body(self) -> str:
        """SKILL.md without its front matter."""
        return self.text[self.front_matter.end :].lstrip("\r\n")

    @cached_property
    def tokens(self) -> int:
        """An estimate over all text files."""
        return sum(estimate_tokens(file.text or "") for file in self.files.values())


def _check_paths(paths: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for path in paths:
        check_path(path)
        if (other := seen.setdefault(path.casefold(), path)) != path:
            raise BadInputError(f"{other} and {path} are one file on macOS and Windows.")
    for folded, path in seen.items():
        for folder in accumulate(folded.split("/")[:-1], "{}/{}".format):
            if folder in seen:
                raise BadInputError(f"{seen[folder]} is both a file and the folder of {path}.")
