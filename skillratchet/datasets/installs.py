"""Shell commands that install things. The sandbox has no network, so they become declarations."""

import re
import shlex
from collections.abc import Callable

from skillratchet.datasets.files import read_requirements

_PIP = re.compile(r"(?:(?:uv |python[\d.]* -m )?pip3? install|uv add) (.*)")
_APT = re.compile(r"(?:\w+=\S+ )*apt(?:-get)? (?:-\S+ )*(\w+)(.*)")
_UV_RUN = re.compile(r"\b(?:uvx|uv run)((?: +(?:--with|-w|--python|-p)[ =]\S+)*) +(?=\w)")
_NEEDLESS = re.compile(
    r"curl .*astral\.sh/uv.*|(source|\.) \S*(\.local/bin/env|\.cargo/env|/bin/activate)\S*"
    r"|uv (init|venv).*|rm -rf /var/(lib|cache)/apt\S*|chmod .*"
)
_NETWORK = re.compile(
    r"\b(apt-get|pip3? install|uvx?|npm (i|install|ci)|git clone|(curl|wget) .*://)\b"
)
_PROGRAMS = {"build-essential": "gcc", "nodejs": "node", "poppler-utils": "pdftotext"}
_GIVEN = re.compile(r"python3?(-pip|-venv|-dev|-is-python3)?|ca-certificates|curl|wget")


class UnmetNeed(Exception):
    """The message follows "needs"."""


class Installs:
    def __init__(self, read: Callable[[str], str | None] = lambda path: None) -> None:
        self.packages: list[str] = []
        self.programs: list[str] = []
        self._read = read

    def absorb(self, command: str) -> bool:
        """Note what the command installs. False if it does something else."""
        command = re.sub(r"\s+[&\d]?>\s*\S+", "", " ".join(command.split()))
        if pip := _PIP.fullmatch(command):
            self.packages += self._requirements(words(pip[1]))
        elif apt := _APT.fullmatch(command):
            names = [w.partition("=")[0] for w in words(apt[2]) if not w.startswith("-")]
            wanted = names if apt[1] == "install" else []
            self.programs += [_PROGRAMS.get(n, n) for n in wanted if not _GIVEN.fullmatch(n)]
        return bool(pip or apt or _NEEDLESS.fullmatch(command))

    def _requirements(self, arguments: list[str]) -> list[str]:
        found = []
        for before, word in zip(["", *arguments], arguments, strict=False):
            if before in ("-r", "--requirement") and (text := self._read(word)) is not None:
                found += read_requirements(text)
            elif before == "-r" or "/" in word or word == ".":
                raise UnmetNeed(f"packages from {word}")
            elif not word.startswith("-") and word != "pip":
                found.append(word)
        return found


def without_installs(script: str) -> tuple[str, list[str]]:
    """A verifier that works offline, and the packages that it would have fetched."""
    installs, lines = Installs(), []
    for line in logical_lines(script):
        if line.lstrip().startswith("#") or not (_NETWORK.search(line) or _needless(line)):
            lines.append(line)
        elif uv := _UV_RUN.search(line):
            installs.packages += re.findall(r"(?:--with|-w)[ =]['\"]?([^\s'\"]+)", uv[1])
            lines.append(line[: uv.start()] + line[uv.end() :])
        elif all(map(installs.absorb, commands(line))):
            lines.append(":")
        else:
            raise UnmetNeed(f"the network in its verifier, for `{line.strip()[:80]}`")
    if installs.programs:
        raise UnmetNeed(f"{', '.join(installs.programs)} installed by its verifier")
    return "\n".join(lines) + "\n", installs.packages


def logical_lines(text: str) -> list[str]:
    return re.sub(r"\\\r?\n", " ", text).splitlines()


def commands(line: str) -> list[str]:
    return [part.strip() for part in re.split(r"&&|;", line) if part.strip()]


def words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        raise UnmetNeed(f"a shell, for `{text[:80]}`") from None


def _needless(line: str) -> bool:
    return bool(_NEEDLESS.fullmatch(line.strip())) and not line.strip().startswith("chmod")
