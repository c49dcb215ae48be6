"""Real PostgreSQL and Redis servers, on unix sockets in a folder of their own."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from tests.support.api import wait_until


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return shutil.which(name) or (debian and debian[-1]) or pytest.skip(f"needs {name}")


@contextmanager
def _server(command, ready, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            wait_until(ready)
            yield
        finally:
            process.send_signal(signal.SIGINT)


@contextmanager
def postgresql():
    """Yields a function that makes an empty database and returns its URL."""
    initdb, postgres = program("initdb"), program("postgres")
    # PostgreSQL refuses to run as root, and pytest's own folders are closed to other users.
    user = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, **user)
        data, options = f"{folder}/data", {"cwd": folder, "stderr": subprocess.DEVNULL, **user}
        setup = [initdb, "-N", "-A", "trust", "-U", "test", "-E", "UTF8", "--no-locale", "-D", data]
        subprocess.run(setup, check=True, stdout=subprocess.DEVNULL, **options)

        def admin():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(host=folder, user="test", dbname="postgres", autocommit=True)

        def new_database():
            name = f"db_{secrets.token_hex(4)}"
            with admin() as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"postgresql://test@/{name}?host={folder}"

        with _server([postgres, "-D", data, "-k", folder, "-h", "", "-F"], admin, **options):
            yield new_database


@contextmanager
def redis():
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis.sock")
        command = [program("redis-server"), "--port", "0", "--unixsocket", socket, "--save", ""]
        with _server(command, socket.exists):
            yield f"redis+socket://{socket}"
