"""One server process a host and model, found or started through files in the model's folder.

The kernel drops a file lock when its holder dies, however it dies, so locks say who is alive:
the server holds `server.lock`, and every user holds `users.lock`, shared.
"""

import fcntl
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import IO

import platformdirs
from filelock import FileLock

from worker.models.types import Endpoint, ModelError

IDLE_SECONDS = 60.0  # a server outlives its last user by this long, for the next step or run
START_SECONDS = 300
ADDRESS_FILE, SERVER_LOCK, USERS_LOCK = "server.json", "server.lock", "users.lock"

# Between two steps of its work a thread spins this often, then sleeps. OpenMP's default spins
# far longer, which starves the thread it waits for when another program takes a core.
_SERVER_ENVIRONMENT = {"GOMP_SPINCOUNT": "1000"}


def try_lock(file: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Host:
    """One user's hold on a model's server, which stays up until `release`."""

    def __init__(self, model: str) -> None:
        if not all(map(find_spec, ("xllamacpp", "gguf", "huggingface_hub"))):
            message = f'local:{model} needs an extra: pip install ".[local]" in the checkout'
            raise ModelError("denied", message)
        self._model = model
        digest = hashlib.sha256(model.encode()).hexdigest()[:8]
        models = Path(platformdirs.user_cache_dir("skillratchet")) / "models"
        self.folder = models / f"{re.sub(r'[^A-Za-z0-9.]+', '-', model)[-80:].strip('-')}-{digest}"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the server's key
        self._hold = (self.folder / USERS_LOCK).open("a")
        fcntl.flock(self._hold, fcntl.LOCK_SH)

    def release(self) -> None:
        self._hold.close()

    def running(self) -> Endpoint | None:
        with (self.folder / SERVER_LOCK).open("a") as lock:
            if try_lock(lock, fcntl.LOCK_SH):
                return None
        try:
            address = json.loads((self.folder / ADDRESS_FILE).read_bytes())
        except FileNotFoundError:
            return None  # still loading
        return Endpoint("local", self._model, f"{address['url']}/v1", address["key"])

    def start(self, say: Callable[[str], None]) -> Endpoint:
        """Blocks through download, conversion and loading, whichever process is doing them."""
        with FileLock(self.folder / "start.lock"):
            return self.running() or self._start(say)

    def _start(self, say: Callable[[str], None]) -> Endpoint:
        from worker.models.local.weights import gguf_file

        weights = gguf_file(self._model, self.folder, say)
        say(f"Loading {self._model}")
        (self.folder / ADDRESS_FILE).unlink(missing_ok=True)
        server = self._spawn(weights)
        deadline = time.monotonic() + START_SECONDS
        while not (endpoint := self.running()):
            if server.poll() is not None or time.monotonic() > deadline:
                server.kill()
                log = self.folder / "server.log"
                raise ModelError("unavailable", f"local:{self._model} did not start. See {log}")
            time.sleep(0.05)
        return endpoint

    def _spawn(self, weights: Path) -> subprocess.Popen[bytes]:
        module = "worker.models.local.server"
        with (self.folder / "server.log").open("w") as log:
            server = subprocess.Popen(
                [sys.executable, "-P", "-m", module, self.folder, weights, str(IDLE_SECONDS)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env=_SERVER_ENVIRONMENT | dict(os.environ),
                start_new_session=True,  # Ctrl-C on one user must not end it for the others
            )
        threading.Thread(target=server.wait, daemon=True).start()  # leaves no zombie
        return server
