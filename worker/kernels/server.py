"""The caller's end of the fork server, safe to share between threads."""

import importlib.util
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

from worker.kernels.errors import BadJobError, HostError
from worker.kernels.job import Device
from worker.kernels.wire import Channel, Message

# Candidates inherit the server's memory and environment, so neither may hold a secret.
_INHERITED = ("LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_VISIBLE_DEVICES", "CC", "CXX", "TMPDIR")
_FIXED = {
    "LANG": "C.UTF-8",
    "USER": "kernel",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    # Keep freed memory, or page faults would follow each process's history and not its kernels.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 40),
}


class ForkServer:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._lock = threading.Lock()
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def request(self, message: Message) -> Message:
        """Have a fresh process answer one message. That process keeps its own deadlines."""
        ours, theirs = socket.socketpair()
        with ours:
            try:
                with theirs, self._lock:
                    socket.send_fds(self._control(), [b"."], [theirs.fileno()])
                channel = Channel(ours)
                channel.send(message)
                reply = channel.receive()
            except (EOFError, OSError) as error:
                raise HostError("the evaluator's process ended without an answer") from error
        if "bad_job" in reply:
            raise BadJobError(reply["bad_job"])
        if "host_error" in reply:
            raise HostError(reply["host_error"])
        return reply

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _control(self) -> socket.socket:
        if self._running is None or self._running[0].poll() is not None:
            self._stop()
            self._running = _start(self._device)
        return self._running[1]

    def _stop(self) -> None:
        if self._running:
            process, control = self._running
            control.close()
            process.kill()
            process.wait()
            self._running = None


def _start(device: Device) -> tuple[subprocess.Popen[bytes], socket.socket]:
    if sys.platform != "linux":
        raise HostError("kernels run only on Linux, whose sandbox they need")
    if importlib.util.find_spec("torch") is None:
        raise HostError(
            'the kernel evaluator needs torch: pip install ".[kernels]" in the checkout'
        )
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", "worker.kernels.forkserver", device],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            cwd=Path(__file__).parents[2],
            env=_environment(),
            start_new_session=True,
        )
    return process, ours


def _environment() -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    programs = Path(sys.executable).parent  # where pip puts ninja
    return inherited | _FIXED | {"PATH": f"{programs}:{os.environ.get('PATH', os.defpath)}"}
