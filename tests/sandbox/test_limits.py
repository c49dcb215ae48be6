import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid

import pytest

from worker.sandbox import usage, view
from worker.sandbox.entry import open_workspace
from worker.sandbox.types import MIB, Limits

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="macOS does not give this cap")


@pytest.fixture
def marker():
    return f"sleeper-{uuid.uuid4().hex}"


def stray(marker):
    """Leaves a process that has its own session and has lost its parent."""
    detach = "setsid" if sys.platform == "linux" else ""
    return (
        f"({detach} bash -c 'echo > up; exec -a {marker} sleep 30' &);"
        "until [ -e up ]; do sleep 0.01; done"
    )


def alive(marker):
    table = subprocess.check_output(["ps", "-A", "-ww", "-o", "args="], errors="replace")
    return any(line.startswith(marker) for line in table.splitlines())


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_endless_command_is_stopped_and_keeps_its_output(run):
    outcome = run("trap '' TERM; echo begun; sleep 30", limits=Limits(seconds=0.4))
    assert (outcome.limit, outcome.stdout, outcome.exit_code) == ("time", b"begun\n", 137)


def test_memory_is_capped_over_all_processes_together(run):
    hog = "python3 -c 'import time; x = b\"x\" * (30 << 20); time.sleep(20)'"
    assert run(f"{hog} & {hog} & wait", limits=Limits(memory_bytes=50 * MIB)).limit == "memory"


@linux_only
def test_pages_shared_by_forks_count_once(python):
    code = "import os, time; x = b'x' * (30 << 20); os.fork(); os.fork(); time.sleep(0.15)"
    assert python(code, limits=Limits(memory_bytes=60 * MIB)).ok


def test_processes_are_capped(run):
    outcome = run("for i in {1..60}; do sleep 20 & done; wait", limits=Limits(processes=10))
    assert outcome.limit == "processes"


def test_kernel_caps_processes_between_samples_even_for_root(backend, python):
    if backend.name != "bubblewrap" and os.geteuid() != 0:
        pytest.skip("without namespaces the kernel counts all of an ordinary user's processes")
    code = (
        "import os, time\nfor n in range(60):\n"
        "    if not os.fork(): time.sleep(20)\n    print(n, flush=True)"
    )
    outcome = python(code, limits=Limits(processes=4))
    assert outcome.limit == "processes" and len(outcome.stdout.split()) <= 12


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_output_flood_is_cut_and_stopped(run, stream):
    outcome = run(f"yes > /dev/{stream}", limits=Limits(output_bytes=1000))
    assert (outcome.limit, getattr(outcome, stream)) == ("output", b"y\n" * 500)


def test_output_of_exactly_the_limit_is_no_flood(run):
    assert run("printf abc", limits=Limits(output_bytes=3)).ok


@pytest.mark.parametrize(
    "code",
    [
        "open('big', 'wb').write(bytes(4 << 20))",
        "import os\nfor n in 'abc': open(os.environ['HOME'] + '/' + n, 'wb').write(bytes(500000))",
        "for n in range(400): open(str(n), 'w')",
        pytest.param(
            "import tempfile, time\nheld = [tempfile.TemporaryFile() for _ in 'abc']\n"
            "for file in held: file.write(bytes(500000))\ntime.sleep(20)",
            marks=linux_only,
        ),
    ],
    ids=["one file", "several files", "empty files", "deleted files"],
)
def test_disk_is_capped(python, code):
    assert python(code, limits=Limits(disk_bytes=MIB)).limit == "disk"


def test_a_folder_that_is_only_shown_takes_no_disk(run, shown):
    (shown / "program").write_bytes(bytes(2 * MIB))
    assert run("true", readable=[shown], limits=Limits(disk_bytes=MIB)).ok


def test_full_workspace_can_be_emptied_but_not_grown(workspace, run):
    limits = Limits(disk_bytes=MIB)
    assert run("yes > big", limits=limits).limit == "disk"
    assert run("echo x > more", limits=limits).limit == "disk"
    assert workspace.read("more") == b""
    assert run("rm big", limits=limits).exit_code == 0
    assert run("echo x > more", limits=limits).ok


def test_background_process_ends_with_its_command(run, marker):
    outcome = run(stray(marker) + "; sleep 0.03")
    assert outcome.ok and outcome.seconds < 25 and not alive(marker)


def test_cancelled_command_leaves_nothing_running(workspace, marker):
    async def cancel():
        task = asyncio.create_task(workspace.run(stray(marker) + "; sleep 30"))
        await asyncio.to_thread(wait_until, lambda: alive(marker))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await asyncio.wait_for(task, 20)
        assert not alive(marker)
        assert (await workspace.run("true")).ok

    asyncio.run(cancel())


@pytest.mark.timeout(20)
def test_command_cancelled_while_it_starts_does_not_hang(workspace):
    async def cancel_after(milliseconds):
        task = asyncio.create_task(workspace.run("sleep 30"))
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        time.sleep(milliseconds / 1000)  # a busy loop, so the start has not been noticed yet
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    for milliseconds in (0, 3, 8, 40):
        asyncio.run(cancel_after(milliseconds))


def test_killed_worker_leaves_no_process_and_its_folder_is_swept(
    backend, marker, shown, monkeypatch
):
    code = (
        "import asyncio, sys\nfrom worker.sandbox.entry import BACKENDS, open_workspace\n"
        "[backend] = [each for each in BACKENDS if each.name == sys.argv[1]]\n"
        "with open_workspace({'left': b''}, hidden=[], backend=backend) as workspace:\n"
        "    asyncio.run(workspace.run(sys.argv[2]))"
    )
    monkeypatch.setattr(tempfile, "tempdir", str(shown))
    command = [sys.executable, "-c", code, backend.name, stray(marker) + "; sleep 30"]
    env = {**os.environ, "TMPDIR": str(shown)}
    with subprocess.Popen(command, env=env, cwd=view.SOURCE_ROOT) as worker:
        wait_until(lambda: alive(marker))
        with open_workspace({}, hidden=[], backend=backend):
            assert list(shown.rglob("left"))
        worker.send_signal(signal.SIGKILL)
    wait_until(lambda: not alive(marker))
    with open_workspace({}, hidden=[], backend=backend):
        assert not list(shown.rglob("left"))
    assert not list(shown.glob("*/*"))


def test_process_table_for_macos_is_read_correctly():
    [own] = [member for member in usage.from_ps() if member.pid == os.getpid()]
    assert (own.parent, own.group) == (os.getppid(), os.getpgrp())
    assert own.resident > MIB
