"""What a back end provides."""

from abc import ABC, abstractmethod
from pathlib import Path

from worker.sandbox.view import PYTHON, SOURCE_ROOT, View

_START = "import sys; sys.path.append(sys.argv[1]); import worker.sandbox.warden as w; w.main()"


class Backend(ABC):
    name: str
    advice: str  # how to get it
    # With its own mounts and network, it can offer fixed folders and an endpoint.
    has_namespaces = False

    @abstractmethod
    def missing(self) -> str | None:
        """Why it is not worth a self-test here."""

    def warden_command(self, view: View) -> list[str]:
        return start_warden(SOURCE_ROOT)

    def command_prefix(self, view: View) -> list[str]:
        return []


def start_warden(source_root: Path) -> list[str]:
    return [str(PYTHON), "-I", "-S", "-c", _START, str(source_root)]
