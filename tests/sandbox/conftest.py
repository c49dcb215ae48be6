import asyncio

import pytest

from worker.sandbox.entry import BACKENDS, open_workspace, problem_with

NAMES = {backend.name: backend for backend in BACKENDS}


def working(name):
    if problem := problem_with(NAMES[name]):
        pytest.skip(f"needs {name}: {problem}")
    return NAMES[name]


@pytest.fixture(params=[name for name, backend in NAMES.items() if not backend.missing()])
def backend(request):
    return working(request.param)


@pytest.fixture
def bubblewrap():
    return working("bubblewrap")


@pytest.fixture
def workspace(backend):
    with open_workspace({}, hidden=[], backend=backend) as opened:
        yield opened


@pytest.fixture
def run(workspace):
    return lambda command, **options: asyncio.run(workspace.run(command, **options))


@pytest.fixture
def python(run):
    return lambda code, **options: run(["python3", "-c", code], **options)


@pytest.fixture
def shown(tmp_path):
    """A folder that any user may read, as an installed program's is."""
    folder = tmp_path / "shown"
    folder.mkdir()
    folder.chmod(0o755)
    return folder
