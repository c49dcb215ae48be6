"""What this host has for kernels, found without importing torch."""

import importlib.metadata
import importlib.util
import os
import platform
import runpy
import shutil
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from skillratchet.equipment import Card, Equipment
from skillratchet.settings.kernel import Device
from worker.kernels import cards


@cache
def own_equipment() -> Equipment:
    torch = importlib.util.find_spec("torch") if sys.platform == "linux" else None
    if not (torch and torch.origin):
        return Equipment()
    about = runpy.run_path(str(Path(torch.origin).with_name("version.py")))
    gpus = cards.gpus() if about["cuda"] else []
    devices: list[Device] = ["cpu"] if shutil.which(os.environ.get("CXX", "c++")) else []
    if about["cuda"] and (gpus or shutil.which("nvcc")):  # Triton brings its own compiler
        devices.append("cuda")
    return Equipment(
        toolchain=_toolchain(about["__version__"]),
        builds_for=tuple(devices),
        builds_at_once=len(cards.build_cores()),  # more would make a slow host a build's timeout
        cards=(
            *(Card(device="cuda", name=gpu.name, arch=gpu.arch) for gpu in gpus),
            Card(device="cpu", name=cards.candidates("cpu", "")[0].name),
        ),
    )


def serving(queues: Sequence[str]) -> Equipment:
    """A worker offers only what its queues let it use."""
    unused = {"builds_for": "trials" not in queues, "cards": "gpu" not in queues}
    return own_equipment().model_copy(update={name: () for name in unused if unused[name]})


def _toolchain(torch: str) -> str:
    triton = importlib.metadata.version("triton") if importlib.util.find_spec("triton") else "none"
    python = ".".join(platform.python_version_tuple()[:2])
    system = " ".join((platform.machine(), *platform.libc_ver()))
    return f"Python {python}, torch {torch}, triton {triton}, {system}"
