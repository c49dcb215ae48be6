"""The web and worker processes, as children of a command."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from skillratchet.cli.terminal import say
from skillratchet.errors import ServiceError

ALL_QUEUES = "runs,trials,gpu"
SLOTS = 8
DRAIN_SECONDS = 15
QUICK_DEATH_SECONDS, MOST_QUICK_DEATHS = 3, 5


class Child:
    """Ends when its standard input closes, and so with us, however we end."""

    def __init__(self, module: str, *arguments: str, keep: Sequence[int] = ()) -> None:
        self.module, self._keep = module, keep
        # -P, or a folder named app or worker beside the user would be imported instead of ours.
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._told = b""
        self._quick_deaths = 0
        self._start()

    def tell(self, line: str) -> None:
        assert self.process.stdin
        self._told = f"{line}\n".encode()
        with suppress(BrokenPipeError):
            self.process.stdin.write(self._told)

    def retell(self, line: str) -> None:
        """A child reads one line, so a second takes a new process."""
        if self._told:
            self.ask_to_end()
            self.process.wait()
            self._start()
        self.tell(line)

    def revive(self) -> None:
        if (status := self.process.poll()) is None:
            return
        quick = status > 0 and time.monotonic() - self._started < QUICK_DEATH_SECONDS
        self._quick_deaths = self._quick_deaths + 1 if quick else 0
        if self._quick_deaths == MOST_QUICK_DEATHS:
            raise ServiceError(f"The {self.module} process keeps failing. Its errors are above.")
        say(f"The {self.module} process ended with status {status}. Starting it again.")
        self._start()
        if self._told:
            self.tell(self._told.decode().strip())

    def ask_to_end(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def _start(self) -> None:
        self._started = time.monotonic()
        self.process = subprocess.Popen(
            self._command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # ours is for results alone
            pass_fds=self._keep,
            start_new_session=True,  # Ctrl-C is ours to handle
        )


def listen(host: str, port: int) -> socket.socket:
    """Bound here, so that clients can connect while the web process starts or restarts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise ServiceError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def web(listener: socket.socket) -> Child:
    return Child("app", "--socket", str(listener.fileno()), keep=[listener.fileno()])


def worker(queues: str = ALL_QUEUES, slots: int = SLOTS, *, one_run: bool = False) -> Child:
    return Child("worker", "--queues", queues, "--slots", str(slots), *["--one-run"] * one_run)


@contextmanager
def running(*children: Child) -> Iterator[None]:
    """On leaving, by SIGTERM too, the children drain and end."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        for child in children:
            child.ask_to_end()
        for child in children:
            try:
                child.process.wait(DRAIN_SECONDS)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                child.process.kill()


def keep_alive(*children: Child) -> None:
    """Until Ctrl-C or SIGTERM."""
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(0.2)
            for child in children:
                child.revive()
