"""The devices that this host can time on, their locks, and the cores kept for timing."""

import fcntl
import functools
import os
import platform
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from worker.kernels.errors import HostError
from worker.kernels.job import Device

DEFAULT_ARCH = "9.0a"


@dataclass(frozen=True)
class Card:
    id: str
    name: str
    arch: str = ""
    index: int = 0


@functools.cache
def gpus() -> list[Card]:
    """Asks nvidia-smi, because a process that has asked CUDA can no longer fork."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid,name,compute_cap,index", "--format=csv,noheader"]
    listing = subprocess.run(query, capture_output=True, text=True, timeout=60, check=False)
    rows = [] if listing.returncode else [row.split(", ") for row in listing.stdout.splitlines()]
    found = [Card(id, name, _arch(capability), int(index)) for id, name, capability, index in rows]
    return [card for card in found if _is_visible(card)]


def default_arch() -> str:
    return gpus()[0].arch if gpus() else DEFAULT_ARCH


def candidates(device: Device, arch: str) -> list[Card]:
    """The cards that can run a build for `arch`."""
    if device == "cpu":
        model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
        return [Card("cpu", f"{model[1] if model else platform.machine()}, one core")]
    if not gpus():
        raise HostError("nvidia-smi lists no GPU on this host; use the device cpu")
    fitting = [card for card in gpus() if card.arch.rstrip("a") == arch.rstrip("a")]
    if not fitting:
        raise HostError(f"the build is for {arch}, and this host has {gpus()[0].arch}")
    return fitting


def hold(cards: list[Card]) -> Card:
    """Wait for the first free card. It is held until this process ends, however it ends."""
    folder = Path(tempfile.gettempdir())
    flags = os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW
    locks = {card: os.open(folder / f"kernel-card-{card.id}.lock", flags, 0o644) for card in cards}
    while True:
        for card, lock in locks.items():
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            return card
        time.sleep(0.01)


def timing_core(card: Card) -> int:
    cores = sorted(os.sched_getaffinity(0), reverse=True)
    return cores[card.index % len(cores)]


def build_cores() -> set[int]:
    """Launch-bound models feel a busy core, so builds keep off those that time."""
    cores = os.sched_getaffinity(0)
    return cores - {timing_core(card) for card in [Card("cpu", ""), *gpus()]} or cores


def _arch(capability: str) -> str:
    return capability + "a" if float(capability) >= 9 else capability


def _is_visible(card: Card) -> bool:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", str(card.index)).split(",")
    return any(name == str(card.index) or (name and card.id.startswith(name)) for name in visible)
