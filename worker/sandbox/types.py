"""What callers hand to the sandbox and get back."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from skillratchet.errors import BadInputError

MIB = 1 << 20

LimitName = Literal["time", "memory", "processes", "output", "disk"]


class SandboxError(Exception):
    """The sandbox itself failed. This says nothing about the code, so it is never a score."""


class SandboxUnavailableError(BadInputError):
    """No back end here can do what was asked. The message says what to install."""


class File(NamedTuple):
    content: bytes
    executable: bool = False


Files = Mapping[str, bytes | tuple[bytes, bool]]


@dataclass(frozen=True)
class Limits:
    """Caps on one command and all that it starts."""

    seconds: float = 60
    memory_bytes: int = 2048 * MIB
    processes: int = 256  # threads count too
    output_bytes: int = MIB  # for each of stdout and stderr
    disk_bytes: int = 1024 * MIB  # the whole workspace, with what earlier commands left

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not 0 < value < 1 << 62:
                raise BadInputError(f"The limit {name} must be a positive number, not {value}.")


@dataclass(frozen=True)
class Endpoint:
    """A unix socket of the caller's, which the command reaches at 127.0.0.1:`port`."""

    socket: Path
    port: int = 8099

    def __post_init__(self) -> None:
        if not 1024 <= self.port <= 65535:
            raise BadInputError(f"An endpoint's port is from 1024 to 65535, not {self.port}.")


@dataclass(frozen=True)
class Outcome:
    """What the code did, be it a success, a crash or a limit."""

    exit_code: int  # 128 + N after signal N, as in a shell
    stdout: bytes
    stderr: bytes
    limit: LimitName | None
    seconds: float

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.limit is None


@dataclass(frozen=True)
class Collected:
    files: dict[str, File]
    skipped: dict[str, str]  # path to reason
