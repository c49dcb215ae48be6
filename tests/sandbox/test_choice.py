import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from worker.sandbox import entry, seatbelt, view
from worker.sandbox.backend import Backend
from worker.sandbox.types import SandboxError, SandboxUnavailableError


class Broken(Backend):
    name, advice = "broken", "install it again"

    def missing(self):
        return None

    def warden_command(self, view):
        return ["/bin/sh", "-c", "echo no namespaces >&2; exit 1"]


class Leaky(Backend):
    """Seatbelt's way through the warden, with no profile."""

    name, advice = "seatbelt", ""

    def missing(self):
        return None


def test_broken_back_end_is_passed_over(backend, monkeypatch):
    monkeypatch.setattr(entry, "BACKENDS", (Broken(), backend))
    assert entry.choose_backend() is backend
    broken, chosen = entry.backend_states()
    assert (broken.works, broken.chosen, chosen.works, chosen.chosen) == (False, False, True, True)


def test_back_end_that_confines_nothing_fails_its_self_test(monkeypatch):
    monkeypatch.setattr("worker.sandbox.workspace.spare_user", lambda: None)
    assert "could read a private file" in entry.problem_with(Leaky())


def test_without_a_sandbox_the_refusal_says_why_and_what_to_install(monkeypatch):
    monkeypatch.setattr(entry, "BACKENDS", (Broken(),))
    with (
        pytest.raises(SandboxUnavailableError, match="no namespaces; install it again"),
        entry.open_workspace({}, hidden=[]),
    ):
        pass


def test_fault_of_the_sandbox_is_an_exception_and_not_an_exit_code():
    with (
        entry.open_workspace({}, hidden=[], backend=Broken()) as workspace,
        pytest.raises(SandboxError, match="no namespaces"),
    ):
        asyncio.run(workspace.run("true"))


def test_seatbelt_profile_quotes_paths_and_lets_the_deeper_rule_win():
    seen = view.View(
        readable=[Path("/x/data/cache"), Path("/x")],
        hidden=[Path("/x/data")],
        writable={Path('/w/a/b/") (é'): Path()},
        private=Path(),
        python=Path(),
        user=None,
    )
    rules = [(line.split()[0], line.split("subpath ")[1]) for line in _last(seen, 4)]
    assert rules == [
        ("(allow", '"/x"))'),
        ("(deny", '"/x/data"))'),
        ("(allow", '"/x/data/cache"))'),
        ("(allow", '"/w/a/b/\\") (é"))'),
    ]


def _last(seen, count):
    return seatbelt.profile(seen).splitlines()[-count:]


def test_package_needs_only_the_standard_library():
    code = "import worker.sandbox.entry, worker.sandbox.packages"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=view.SOURCE_ROOT, check=True)
