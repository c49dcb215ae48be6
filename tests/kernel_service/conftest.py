import pytest

from tests.support.kernels import Pretender


@pytest.fixture
def pretender(monkeypatch):
    return Pretender(monkeypatch)
