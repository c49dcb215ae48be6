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
from redis import Redis, RedisError

from tests.support.api import wait_until


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return shutil.which(name) or (debian and debian[-1]) or pytest.skip(f"needs {name}")


class Server:
    """A program that can be stopped and started again at the same address."""

    def __init__(self, command, ready, **options):
        self._command, self._ready, self._options = command, ready, options

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, **self._options)
        try:
            wait_until(self._ready)
        except BaseException:
            self.stop()
            raise

    def stop(self, how=signal.SIGINT):
        self._process.send_signal(how)
        self._process.wait()


@contextmanager
def postgresql_server():
    """Yields the server, whose `new_database()` makes an empty one and returns its URL."""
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

        command = [postgres, "-D", data, "-k", folder, "-h", "", "-F"]
        with Server(command, admin, **options) as server:
            server.new_database = new_database
            yield server


@contextmanager
def redis_server():
    """Yields the server, with its `url` and a `client`. It saves nothing."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "redis.sock")
        command = [program("redis-server"), "--port", "0", "--unixsocket", socket, "--save", ""]
        client = Redis(unix_socket_path=str(socket), retry=None)

        def answers():
            with suppress(RedisError):
                return client.ping()

        with Server(command, answers) as server, client:
            server.url, server.client = f"redis+socket://{socket}", client
            yield server


@contextmanager
def postgresql():
    with postgresql_server() as server:
        yield server.new_database


@contextmanager
def redis():
    with redis_server() as server:
        yield server.url
