"""Every target here is a file, listener or process that the test made."""

import asyncio
import os
import select
import socket
import subprocess
import sys
import tempfile

import pytest

from worker.sandbox import landlock, view
from worker.sandbox.entry import open_workspace


@pytest.fixture
def canary(shown):
    path = shown / "data" / "canary"
    path.parent.mkdir()
    path.write_text("the-secret")
    path.chmod(0o666)
    return path


def test_file_outside_cannot_be_read_or_changed(run, canary):
    before = canary.stat()
    outcome = run(
        f"ln -s {canary} s; ln {canary} h; for f in {canary} s h; do cat $f; chmod 600 $f;"
        "touch -c $f; echo x >> $f; done; echo done"
    )
    assert outcome.stdout == b"done\n"
    assert canary.stat() == before and canary.stat().st_ctime_ns == before.st_ctime_ns


def test_readable_path_cannot_be_changed(python, shown, canary):
    before = canary.stat().st_ctime_ns
    outcome = python(
        f"import os, contextlib\npath = {str(canary)!r}\nfile = open(path)\nprint(file.read())\n"
        "for act in (lambda: os.truncate(path, 0), lambda: os.fchmod(file.fileno(), 0o600),"
        " lambda: os.utime(path), lambda: os.setxattr(path, 'user.a', b''),"
        " lambda: open(path, 'a').write('x'), lambda: os.remove(path)):\n"
        "    with contextlib.suppress(OSError): act()",
        readable=[shown],
    )
    assert outcome.stdout == b"the-secret\n"
    assert canary.stat().st_ctime_ns == before


def test_data_folder_stays_hidden_under_a_readable_folder(backend, shown, canary):
    (shown / "tool").write_text("tool ")
    (shown / "alias").symlink_to(canary.parent)
    (cache := canary.parent / "cache").mkdir()
    (cache / "wheel").write_text("wheel")
    (link := shown.parent / "link").symlink_to(shown)
    command = f"cat {link}/tool {canary} {shown}/alias/canary {link}/data/canary {cache}/wheel"
    with open_workspace({}, hidden=[link / "data"], backend=backend) as workspace:
        outcome = asyncio.run(workspace.run(command, readable=[link, cache]))
    assert outcome.stdout == b"tool wheel"


def test_checkout_stays_hidden_under_a_readable_folder(backend, shown, canary, monkeypatch):
    (canary.parent / "pyproject.toml").touch()
    monkeypatch.setattr(view, "SOURCE_ROOT", canary.parent)
    with open_workspace({}, hidden=[], backend=backend) as workspace:
        outcome = asyncio.run(workspace.run(f"cat {canary}; echo done", readable=[shown]))
    assert outcome.stdout == b"done\n"


def test_other_rollouts_files_cannot_be_read(backend, shown, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(shown))
    with (
        open_workspace({"theirs": b"the-secret"}, hidden=[], backend=backend),
        open_workspace({}, hidden=[], backend=backend) as workspace,
    ):
        [theirs] = shown.rglob("theirs")
        outcome = asyncio.run(workspace.run(f"cat {theirs}; echo done"))
    assert outcome.stdout == b"done\n"


def test_key_cannot_be_read_and_its_holder_cannot_be_signalled(run, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "the-secret")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as holder:
        outcome = run(f"env; cat /proc/{holder.pid}/environ; kill -9 {holder.pid}; echo done")
    assert outcome.stdout.endswith(b"done\n") and b"the-secret" not in outcome.stdout
    assert holder.returncode == 0


def test_code_cannot_turn_its_failure_into_a_fault_by_killing_the_warden(run):
    assert run("kill -INT $PPID; kill -STOP $PPID; kill -9 $PPID; exit 4").exit_code == 4


def test_listeners_cannot_be_reached(python, shown):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX) as unix,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagram,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(f"{short}/s")
        unix.listen()
        datagram.bind(f"\0{short}" if sys.platform == "linux" else f"{short}/d")
        listeners = [tcp, udp, unix, datagram]
        targets = [(int(each.family), int(each.type), each.getsockname()) for each in listeners]
        outcome = python(
            f"import socket\nfor family, kind, address in {targets}:\n"
            "    try:\n"
            "        s = socket.socket(family, kind)\n"
            "        s.connect(address) if kind == 1 else s.sendto(b'x', address)\n"
            "    except OSError: pass\n"
            "print('done')"
        )
        assert outcome.stdout == b"done\n"
        assert select.select(listeners, [], [], 0)[0] == []


def test_workers_open_files_are_not_inherited(python):
    code = "import os\nprint([n for n in range(3, 99) if os.path.exists(f'/dev/fd/{n}')])"
    assert python(code).stdout == b"[]\n"


@pytest.mark.skipif(not landlock.abi(), reason="needs Landlock")
def test_filter_alone_closes_what_an_old_landlock_leaves_open(canary):
    code = (
        f"import os\nfrom worker.sandbox import seccomp\npath = {str(canary)!r}\n"
        "seccomp.confine(2)\nos.kill(os.getpid(), 0)\n"
        "for act in (lambda: os.truncate(path, 0), lambda: os.open(path, os.O_TRUNC),"
        f" lambda: os.kill({os.getpid()}, 0)):\n"
        "    try: act()\n"
        "    except PermissionError: print('denied')"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=view.SOURCE_ROOT)
    assert output == b"denied\n" * 3
    assert canary.read_text() == "the-secret"
