from dataclasses import replace

import pytest

from tests.support import routing
from worker.harnesses import HARNESSES


def evaluation(lab, tasks=4, **settings):
    dataset = lab.upload_dataset(routing.tasks_csv(0, tasks, 0))["id"]
    return lab.start(kind="evaluate", dataset=dataset, concurrency=1, **settings)


@pytest.fixture
def queued_harness(monkeypatch):
    monkeypatch.setitem(HARNESSES, "chat", replace(HARNESSES["chat"], queued=True))
