"""The compose file's services as processes on loopback, with their own commands and settings.

No container is involved. Each service gets a folder for a disk, and ports and hosts are replaced.
"""

import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.api import wait_until
from tests.support.servers import program

ROOT = Path(__file__).parents[2]
SECRETS = ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "SKILLRATCHET_SECRET_KEY")


def config(variables):
    """What Compose itself makes of the file."""
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    command += ["--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    environment = {name: os.environ[name] for name in ("PATH", "HOME")} | variables
    return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)


def image_settings():
    """The Dockerfile's own."""
    return dict(re.findall(r"(SKILLRATCHET_\w+)=(\S+)", (ROOT / "Dockerfile").read_text()))


class Stack:
    def __init__(self, folder):
        self.folder, self.logs = Path(folder), {}
        self.folder.chmod(0o755)
        text = config({name: secrets.token_hex(16) for name in SECRETS}).stdout
        self.ports = dict(zip(("5432", "6379", "8000"), _free_ports(3), strict=True))
        text = re.sub(r'(?<=[":\s])(5432|6379|8000)(?=["/ ])', lambda m: self.ports[m[0]], text)
        text = re.sub(r"(?<=@)(postgres|redis)(?=:)|0\.0\.0\.0", "127.0.0.1", text)
        self.services = json.loads(text)["services"]
        self._bin = Path(program("initdb")).resolve().parent

    @contextmanager
    def up(self, name, replica=""):
        """Yields its process once its health check passes."""
        service, host = self.services[name], name + replica
        if name == "postgres":
            self._make_database()
        loopback = {"postgres": ["-h", "127.0.0.1", "-k", ""], "redis": ["--bind", "127.0.0.1"]}
        command = [*self._entrypoint(name), *service["command"], *loopback.get(name, [])]
        self.logs[host] = log = self.folder / f"{host}.log"
        with (
            log.open("w") as file,
            subprocess.Popen(command, stdout=file, stderr=file, **self._on(name, host)) as process,
        ):
            try:
                wait_until(lambda: process.poll() is not None or self.is_healthy(name, host), 120)
                assert process.poll() is None, log.read_text()
                yield process
            finally:
                process.send_signal(signal.SIGINT if name == "postgres" else signal.SIGTERM)

    def run(self, name, *command, **options):
        """As `docker compose run NAME COMMAND` does."""
        words = [*self._entrypoint(name), *(command or self.services[name]["command"])]
        done = subprocess.run(words, capture_output=True, **self._on(name, name), **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def is_healthy(self, name, host=None):
        kind, *words = self.services[name]["healthcheck"]["test"]
        command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
        done = subprocess.run(command, capture_output=True, **self._on(name, host or name))
        return done.returncode == 0

    def _entrypoint(self, name):
        service = self.services[name]
        options = dict(option.split("=") for option in service.get("security_opt", []))
        confine = [sys.executable, Path(__file__).with_name("confine.py")]
        prefix = [*confine, ROOT / options["seccomp"]] if "seccomp" in options else []
        return [*prefix, "skillratchet"] if "build" in service else []

    def _on(self, name, host):
        disk = self.folder / host
        disk.mkdir(exist_ok=True)
        path = os.pathsep.join(
            [str(Path(sys.executable).parent), os.environ["PATH"], str(self._bin)]
        )
        own = {
            "PATH": path,
            "HOME": disk,
            "SKILLRATCHET_HOME": disk / "data",
            "PGDATA": disk / "db",
        }
        own |= {name: os.environ[name] for name in {"PYTHONPATH"} & os.environ.keys()}
        user = {"user": "nobody"} if name == "postgres" and os.geteuid() == 0 else {}
        if user:
            shutil.chown(disk, **user)
        environment = image_settings() | own | self.services[name]["environment"]
        return {"cwd": disk, "env": environment, **user}

    def _make_database(self):
        """What the postgres image does at its first start."""
        script = """
            echo "$POSTGRES_PASSWORD" > password
            initdb -N -U "$POSTGRES_USER" --pwfile password -A scram-sha-256 -E UTF8 --no-locale
            echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
        """
        options = self._on("postgres", "postgres")
        subprocess.run(["sh", "-ec", script], check=True, capture_output=True, **options)


def _free_ports(count):
    with ExitStack() as held:
        bound = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(each.getsockname()[1]) for each in bound]
