from dataclasses import replace

import pytest

from worker.harnesses import HARNESSES


@pytest.fixture
def queued_harness(monkeypatch):
    monkeypatch.setitem(HARNESSES, "chat", replace(HARNESSES["chat"], queued=True))
