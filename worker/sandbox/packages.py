"""Install declared Python packages once, outside the sandbox, without running any of their code."""

import hashlib
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from skillratchet.errors import BadInputError
from worker.sandbox.scratch import locked, private_folder
from worker.sandbox.types import SandboxError
from worker.sandbox.view import open_to_all

_NAME = r"[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?"
_VERSION = r"(?:==|!=|~=|<=|>=|<|>) *[0-9][a-z0-9.*+!]*"
_REQUIREMENT = re.compile(
    rf"({_NAME}) *(\[{_NAME}(?: *, *{_NAME})*\])? *({_VERSION}(?: *, *{_VERSION})*)?"
)
_ARCHIVE = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma)(\[.*\])?$")
_SECONDS = 900

# pip builds a dependency that a wheel names by URL even under --only-binary. A build needs a
# child process, so pip may start none.
_PIP = """
import runpy, sys
def refuse_builds(event, arguments):
    if event == "subprocess.Popen":
        raise PermissionError(1, "only wheels may be installed")
sys.addaudithook(refuse_builds)
runpy.run_module("pip", run_name="__main__")
"""
_OPTIONS = "install --only-binary :all: --no-input --disable-pip-version-check --retries 2 --quiet"


def install_packages(requirements: Iterable[str], cache: Path) -> Path | None:
    """The folder to pass to `open_workspace`, or None if there are no requirements.

    This blocks, and uses the package index that pip is set up for on this machine.
    """
    wanted = sorted({check_requirement(text) for text in requirements})
    if not wanted:
        return None
    key = "\n".join([sys.implementation.cache_tag, sysconfig.get_platform(), *wanted])
    folder = cache.resolve() / hashlib.sha256(key.encode()).hexdigest()[:32]
    installed = folder / "packages"
    if not installed.exists():
        (folder / "staging").mkdir(parents=True, exist_ok=True)
        with locked(folder), private_folder(folder / "staging") as staging:
            if not installed.exists():
                _install(wanted, staging).rename(installed)
    return installed


def check_requirement(text: str) -> str:
    """Its plain form, if it is a name with optional extras and versions."""
    match = _REQUIREMENT.fullmatch(text.strip().lower())
    if not match or _ARCHIVE.search(match[0]):
        raise BadInputError(
            f"{text!r} is not a package name with an optional version, such as 'openpyxl>=3.1'. "
            "URLs, paths and options are not allowed."
        )
    name, extras, versions = match.groups("")
    return re.sub(r"[._-]+", "-", name) + (extras + versions).replace(" ", "")


def _install(wanted: list[str], staging: Path) -> Path:
    target = staging / "packages"
    pip = [sys.executable, "-I", "-c", _PIP, *_OPTIONS.split(), "--target", str(target), *wanted]
    try:
        done = subprocess.run(
            pip, cwd=staging, capture_output=True, text=True, errors="replace", timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise SandboxError(f"Installing {', '.join(wanted)} took over {_SECONDS} s.") from None
    if done.returncode:
        raise _failure(wanted, done.stderr)
    for script in target.glob("bin/*"):
        _use_sandbox_python(script)
    open_to_all(target)
    return target


def _failure(wanted: list[str], log: str) -> Exception:
    """An index that is down is an outage, though pip then also says that it found no version."""
    cause = " ".join(line for line in log.splitlines() if line.startswith("ERROR")) or log
    message = f"Could not install {', '.join(wanted)} from wheels: {cause[-600:]}"
    declared_wrongly = re.search("No matching|ResolutionImpossible|only wheels|Invalid req", log)
    if declared_wrongly and "Retrying" not in log:
        return BadInputError(message)
    return SandboxError(message)


def _use_sandbox_python(script: Path) -> None:
    """pip names the worker's interpreter, which is not there inside."""
    if not script.is_file():
        return
    content = script.read_bytes()
    if content.startswith(b"#!") and sys.executable.encode() in content[:1000]:
        script.write_bytes(b"#!/usr/bin/env python3\n" + content.partition(b"\n")[2])
