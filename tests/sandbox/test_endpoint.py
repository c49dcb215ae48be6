import asyncio
import socket
import tempfile
from pathlib import Path

import pytest

from worker.sandbox.entry import open_workspace
from worker.sandbox.landlocked import Landlocked
from worker.sandbox.types import Endpoint, SandboxError, SandboxUnavailableError

CLIENT = """
import socket, sys
for size in [1 << 20] + [1] * 70:
    with socket.create_connection(("localhost", 8099)) as s:
        s.sendall(b"x" * size)
        s.shutdown(socket.SHUT_WR)
        assert s.makefile("rb").read() == b"X" * size
print(socket.socket().connect_ex(("127.0.0.1", int(sys.argv[1]))) != 0)
"""


@pytest.fixture
def endpoint():
    with tempfile.TemporaryDirectory() as short:
        yield Endpoint(Path(short, "relay"))


async def shout(reader, writer):
    writer.write((await reader.read()).upper())
    await writer.drain()
    writer.close()


def test_endpoint_is_reached_and_nothing_else(bubblewrap, endpoint):
    async def rollout(workspace, other_port):
        async with await asyncio.start_unix_server(shout, endpoint.socket):
            command = ["python3", "-c", CLIENT, str(other_port)]
            return await workspace.run(command, endpoint=endpoint)

    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        open_workspace({}, hidden=[], backend=bubblewrap) as workspace,
    ):
        outcome = asyncio.run(rollout(workspace, other.getsockname()[1]))
    assert (outcome.stdout, outcome.stderr) == (b"True\n", b"")


def test_endpoint_that_is_down_is_a_fault_and_not_the_codes_failure(bubblewrap, endpoint):
    with (
        open_workspace({}, hidden=[], backend=bubblewrap) as workspace,
        pytest.raises(SandboxError, match="endpoint"),
    ):
        asyncio.run(workspace.run("cat < /dev/tcp/127.0.0.1/8099", endpoint=endpoint))


def test_back_end_without_namespaces_refuses_what_it_cannot_guarantee(endpoint):
    with (
        open_workspace({}, hidden=[], backend=Landlocked()) as workspace,
        pytest.raises(SandboxUnavailableError, match="needs bubblewrap"),
    ):
        asyncio.run(workspace.run("true", endpoint=endpoint))
    with (
        pytest.raises(SandboxUnavailableError, match="/app"),
        open_workspace({}, hidden=[], folders=["/app"], backend=Landlocked()),
    ):
        pass
