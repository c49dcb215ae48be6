"""Real HTTP, a real Celery worker and a loopback model server."""

import os
import signal
import threading
from collections import Counter
from contextlib import ExitStack

import pytest

from skillratchet.skills import load_skill
from tests.support import routing, servers
from tests.support.service import Machine, worker_of


@pytest.fixture(params=["embedded", "team"])
def service(request, tmp_path):
    """The API, and the command that looks after the worker."""
    with ExitStack() as stack:
        if request.param == "embedded":
            api = stack.enter_context(Machine(tmp_path).serving())
            yield api, api.process
            return
        shared = {
            "database_url": request.getfixturevalue("new_postgresql_database")(),
            "broker_url": stack.enter_context(servers.redis()),
            "secret_key": "the same on every host",
        }
        other_host = Machine(tmp_path, home=tmp_path / "other", **shared)
        worker = stack.enter_context(other_host.background("worker"))
        yield stack.enter_context(Machine(tmp_path, **shared).serving("web")), worker


def test_killing_the_worker_in_the_middle_of_a_step_loses_nothing(service, models):
    api, supervisor = service
    killed = threading.Event()

    def respond(call):
        if routing.split_of(call) == "val" and not killed.is_set():
            killed.set()
            os.kill(worker_of(supervisor), signal.SIGKILL)
        return routing.respond(call)

    models.respond = respond
    api.connect(models.url, api_key="sk-team")
    run = api.wait(api.start(concurrency=2))

    assert killed.is_set()
    assert (run["verdict"], run["test"]["seed"], run["test"]["best"]) == ("improved", 0.25, 1)
    assert [step["number"] for step in api.steps(run)] == list(range(1, run["steps"] + 1))
    questions = Counter(call.prompt for call in models.calls_to("optimizer"))
    assert set(questions.values()) == {1}
    assert len(models.calls_to("target")) <= run["usage"]["rollouts"] + 2  # those in flight
    assert {call.key for call in models.answered} == {"sk-team"}
    best = load_skill("best.zip", api.request("GET", f"/runs/{run['id']}/best.zip").content)
    assert "parcels, answer cedar" in best.text
