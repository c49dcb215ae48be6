import asyncio
import shutil
from pathlib import Path

import pytest

from skillratchet.errors import BadInputError
from worker.sandbox.entry import open_workspace
from worker.sandbox.types import MIB, File, Limits


def test_seeded_script_runs_and_its_files_come_back(backend):
    script = b"#!/usr/bin/env python3\nopen('out/n.txt', 'w').write(open('in put').read() * 2)"
    seed = {"bin/double": (script, True), "in put": b"ab"}
    with open_workspace(seed, hidden=[], backend=backend) as workspace:
        assert asyncio.run(workspace.run("mkdir out && bin/double && echo x >> bin/double")).ok
        files = workspace.collect().files
    assert files["out/n.txt"] == File(b"abab", False)
    assert files["bin/double"] == File(script + b"x\n", True)


def test_streams_environment_and_exit_code_pass_through(run):
    outcome = run('cat /dev/stdin; echo "$A" >/dev/stderr; exit 3', stdin=b"\xff", env={"A": "$b"})
    assert (outcome.stdout, outcome.stderr) == (b"\xff", b"$b\n")
    assert (outcome.exit_code, outcome.limit, outcome.ok) == (3, None, False)


def test_large_input_does_not_block_whether_read_or_not(run):
    assert run("wc -c", stdin=b"x" * 4 * MIB).stdout.strip() == b"%d" % (4 * MIB)
    assert run("true", stdin=b"x" * 4 * MIB).ok


def test_later_commands_see_what_earlier_ones_left(run):
    assert run('echo 1 > a; echo 2 > ~/b; echo 3 > "$TMPDIR/c"').ok
    assert run('cat a ~/b "$TMPDIR/c"').stdout == b"1\n2\n3\n"


def test_everyday_file_commands_work(run):
    outcome = run(
        "set -e; mkdir d; echo 'echo hi' > d/s; chmod +x d/s; cp -p d/s t; touch u; mv t d/v;"
        "tar cf x.tar d; rm -r d; tar xf x.tar; d/v; yes | head -1"
    )
    assert (outcome.stdout, outcome.stderr) == (b"hi\ny\n", b"")


def test_python_has_its_standard_library_and_none_of_the_workers_packages(python):
    outcome = python(
        "import asyncio, sqlite3, ssl, shutil, importlib.util as u\n"
        "asyncio.run(asyncio.to_thread(shutil.copy2, ssl.__file__, 'copy'))\n"
        "print([name for name in ('pytest', 'worker', 'skillratchet') if u.find_spec(name)])"
    )
    assert (outcome.stdout, outcome.stderr) == (b"[]\n", b"")


def test_node_is_not_stopped_by_the_address_space_that_it_reserves(run):
    if not (node := shutil.which("node")):
        pytest.skip("needs node")
    node = Path(node).resolve()
    code = "new WebAssembly.Memory({initial: 1}); setTimeout(() => console.log('up'), 80)"
    outcome = run([str(node), "-e", code], readable=[node], limits=Limits(memory_bytes=200 * MIB))
    assert (outcome.stdout, outcome.limit) == (b"up\n", None)


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [("kill -SEGV $$", 139), (["no-such-program"], 127), (["echo", "x" * 3 * MIB], 126)],
    ids=["crash", "missing", "too long"],
)
def test_code_that_fails_is_an_outcome_and_not_a_fault(run, command, exit_code):
    outcome = run(command)
    assert (outcome.exit_code, outcome.limit) == (exit_code, None)


@pytest.mark.parametrize(
    ("command", "options", "cause"),
    [
        ([], {}, "empty"),
        ("a\0b", {}, "NUL"),
        ("true", {"env": {"A=B": ""}}, "name of an environment"),
        ("true", {"readable": [Path("/no/such/folder")]}, "does not exist"),
        ("true", {"readable": [Path("/")]}, "cannot be shown"),
    ],
)
def test_bad_request_names_its_cause(run, command, options, cause):
    with pytest.raises(BadInputError, match=cause):
        run(command, **options)


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf")])
def test_limit_that_is_no_limit_is_refused(seconds):
    with pytest.raises(BadInputError, match="seconds"):
        Limits(seconds=seconds)
