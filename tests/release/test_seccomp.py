"""The workers' profile, for a user without privileges."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
AS_ROOT = os.geteuid() == 0
PYTHON = "/usr/bin/python3" if AS_ROOT else sys.executable  # root's own may be closed to others


@pytest.fixture
def profile():
    return json.loads((ROOT / "docker/seccomp.json").read_text())


def confined(profile, *arguments):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for package in ("worker", "skillratchet"):
            shutil.copytree(ROOT / package, folder / package)
        shutil.copy(Path(__file__).with_name("confine.py"), folder)
        (folder / "profile.json").write_text(json.dumps(profile))
        user = {"user": 10001, "group": 10001, "extra_groups": []} if AS_ROOT else {}
        if user:
            os.chown(folder, 10001, 10001)
        command = [PYTHON, "confine.py", "profile.json", PYTHON, *arguments]
        environment = {"PATH": "/usr/bin:/bin", "TMPDIR": name}
        options = {"cwd": folder, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run(command, **options, **user)
    return done.stdout + done.stderr


def test_the_sandbox_passes_its_self_test_under_it(profile):
    assert "bubblewrap (in use): passed" in confined(profile, "-m", "worker.sandbox")


def test_bubblewrap_fails_without_the_calls_that_are_allowed_for_it(profile):
    for rule in profile["syscalls"]:
        rule["names"] = [name for name in rule["names"] if name != "pivot_root"]
    assert "pivot_root: Function not implemented" in confined(profile, "-m", "worker.sandbox")


def test_it_allows_nothing_that_reaches_into_the_kernel_or_other_processes(profile):
    allowed = {name for rule in profile["syscalls"] for name in rule["names"]}
    risky = "bpf ptrace keyctl setns io_uring_setup perf_event_open userfaultfd open_by_handle_at"
    assert not allowed & set(risky.split())
