"""The installed command, run as a user runs it."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.api import Api, wait_until

COMMAND = str(Path(sys.executable).with_name("skillratchet"))


class Machine:
    """A data folder and its settings, with none of the developer's own keys."""

    def __init__(self, folder, **settings):
        self.folder = folder
        settings = {"home": folder / "home", "lease_seconds": 3} | settings
        kept = {"PATH", "HOME", "PYTHONPATH"} & os.environ.keys()
        self.environment = {name: os.environ[name] for name in kept} | {
            f"SKILLRATCHET_{name.upper()}": str(value) for name, value in settings.items()
        }

    def start(self, *arguments, variables=None, **options):
        command = [COMMAND, *map(str, arguments)]
        environment = self.environment | (variables or {})
        return subprocess.Popen(command, env=environment, cwd=self.folder, text=True, **options)

    def run(self, *arguments, variables=None):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with self.start(*arguments, variables=variables, **pipes) as process:
            stdout, stderr = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    @contextmanager
    def background(self, *arguments):
        """Yields the process, whose messages go to the file `process.log`."""
        log = self.folder / f"{arguments[0]}-{len(list(self.folder.glob('*.log')))}.log"
        with log.open("w") as file, self.start(*arguments, stderr=file) as process:
            process.log = log
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def serving(self, command="serve"):
        with self.background(command, "--port", 0) as process:
            token = self.run("token", "create", "tester").stdout.strip()
            url = wait_until(lambda: re.search(r"http://[\d.:]+", process.log.read_text()))[0]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                api = Api(http, token)
                api.url, api.process = url, process
                yield api


def worker_of(process, module="worker"):
    """The id of the worker process that this command started, or None between two of them."""
    listing = subprocess.run(["ps", "-Ao", "pid,ppid,args"], capture_output=True, text=True).stdout
    found = re.search(rf"(?m)^\s*(\d+)\s+{process.pid}\s.* -m {module}", listing)
    return found and int(found[1])
