import pytest

from tests.models.fakes import FakeProvider
from worker.models import limiter, remote


@pytest.fixture
def provider(monkeypatch):
    """Starts scripted providers. Ports are reused, so what was learnt of others is forgotten."""
    monkeypatch.setattr(limiter, "_limiters", {})
    monkeypatch.setattr(remote, "_dialects", {})
    started = []

    def start(*script):
        started.append(FakeProvider(*script))
        return started[-1]

    yield start
    for server in started:
        server.shutdown()
        server.server_close()
