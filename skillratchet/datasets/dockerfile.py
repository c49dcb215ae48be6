"""What a simple Dockerfile would have set up, as a sandbox's folders, files and packages."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from skillratchet.datasets.files import Attachments
from skillratchet.datasets.installs import Installs, UnmetNeed, commands, logical_lines, words
from skillratchet.datasets.task import Setup

_PLAIN_IMAGE = re.compile(r"(--platform=\S+ )?(\S*library/)?(python|ubuntu|debian)([:@]\S+)?")
_NOT_WRITABLE = re.compile(r"/($|(bin|dev|etc|home|lib\w*|logs|proc|run|sbin|tests|usr)(/|$))")
_SKILLS = re.compile(r"(^|/)skills?(/|$)")
_HARMLESS = ("ARG", "CMD", "EXPOSE", "LABEL", "SHELL", "USER")


class Build:
    def __init__(self, context: Mapping[str, str], attachments: Attachments) -> None:
        """`context` leads from a path beside the Dockerfile to its path in the upload."""
        self.folders: list[str] = []
        self.variables: dict[str, str] = {}
        self._context, self._attachments = context, attachments
        self._workdir = "/workspace"
        self._files: dict[str, str] = {}
        self._installs = Installs(self._read)

    def follow(self, dockerfile: str) -> None:
        for line in logical_lines(re.sub(r"(?m)^\s*#.*\n?", "", dockerfile)):
            instruction, _, rest = " ".join(line.split()).partition(" ")
            if instruction and not self._step(instruction.upper(), rest):
                raise UnmetNeed(f"a container, for `{instruction} {rest[:80]}`")

    def placed(self) -> dict[str, str]:
        return {path.removeprefix(f"{self._workdir}/"): at for path, at in self._files.items()}

    def setup(self, seconds: float | None) -> Setup:
        folders = {self._workdir, *self.folders, *map(posixpath.dirname, self._files)}
        if closed := sorted(filter(_NOT_WRITABLE.match, folders)):
            raise UnmetNeed(f"to write in {closed[0]}")
        if unset := [name for name, value in self.variables.items() if "$" in value]:
            raise UnmetNeed(f"a value for {unset[0]}")
        return Setup(
            workdir=self._workdir,
            folders=tuple(sorted(folders)),
            packages=tuple(self._installs.packages),
            programs=tuple(self._installs.programs),
            variables=tuple(self.variables.items()),
            seconds=seconds,
        )

    def _step(self, instruction: str, rest: str) -> bool:
        match instruction:
            case "FROM":
                return bool(_PLAIN_IMAGE.fullmatch(rest))
            case "WORKDIR":
                self._workdir = self._absolute(rest)
            case "ENV":
                pairs = (
                    words(rest) if "=" in rest.partition(" ")[0] else [rest.replace(" ", "=", 1)]
                )
                self.variables |= {n: v for n, _, v in (pair.partition("=") for pair in pairs)}
                self.variables.pop("PATH", None)
            case "COPY" | "ADD" if "--from" not in rest:
                return self._copy([word for word in words(rest) if not word.startswith("--")])
            case "RUN":
                return all(map(self._run, commands(rest)))
            case _:
                return instruction in _HARMLESS
        return True

    def _run(self, command: str) -> bool:
        if not command.startswith("mkdir "):
            return self._installs.absorb(command)
        made = [word for word in words(command)[1:] if not word.startswith("-")]
        self.folders += [self._absolute(path) for path in made if not _SKILLS.search(path)]
        return True

    def _copy(self, arguments: list[str]) -> bool:
        *sources, target = arguments or [""]
        for source in map(posixpath.normpath, sources):
            found = dict(self._matches(source))
            if not found and source != "." and source.partition("/")[0] != "skills":
                return False
            renamed = source in self._context and not target.endswith(("/", "."))
            renamed &= self._absolute(target) not in (self._workdir, *self.folders)
            for name, path in found.items():
                self._files[self._absolute(target if renamed else f"{target}/{name}")] = path
        return bool(sources)

    def _matches(self, source: str) -> Iterator[tuple[str, str]]:
        for name, path in self._context.items():
            if source == "." or name.startswith(f"{source}/"):
                yield name.removeprefix(f"{source}/"), path
            elif fnmatchcase(name, source) and name.count("/") == source.count("/"):
                yield posixpath.basename(name), path

    def _read(self, path: str) -> str | None:
        source = self._files.get(self._absolute(path))
        return self._attachments.text(source) if source else None

    def _absolute(self, path: str) -> str:
        return "/" + posixpath.normpath(posixpath.join(self._workdir, path)).lstrip("/")
