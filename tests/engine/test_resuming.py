"""The archive is the truth: a run can stop anywhere and go on as if it had not."""

import threading
from collections import Counter

import pytest

from skillratchet.archive import leases, progress
from skillratchet.archive.leases import LeaseLostError
from skillratchet.records import StepRecord
from tests.harnesses import kit
from tests.support import on_both_databases, routing
from tests.support.api import wait_until
from tests.support.model_server import Refusal, tool_call
from worker.engine import heartbeat
from worker.engine.turns import Turn


def paid_for(models):
    return Counter((call.model, call.prompt) for call in models.answered)


def undisturbed(lab, models, **settings):
    """What the run does when left alone, on an endpoint that shares no cache with `lab`."""
    lab.connect(models.url.replace("/v1", "/v2"), "control")
    run = lab.finish(target="control:target", optimizer="control:optimizer", **settings)
    calls = paid_for(models)
    models.answered.clear()
    return run, calls


def test_a_run_stopped_again_and_again_pays_for_nothing_twice(lab, models):
    expected, expected_calls = undisturbed(lab, models)

    def respond(call):
        if len(models.answered) % 9 == 8 and call.fields:
            lab.draining.set()
        return routing.respond(call)

    models.respond = respond
    run, stops = lab.start(concurrency=2), -1
    while lab.run(run)["status"] != "finished":
        lab.draining.clear()
        lab.work()
        stops += 1
    assert stops > 8
    assert paid_for(models) == expected_calls
    assert lab.steps(run) == lab.steps(expected)
    assert lab.run(run)["test"] == expected["test"]


@on_both_databases
def test_a_worker_whose_lease_was_taken_cannot_commit(lab):
    run = lab.start()
    stale, current = lab.claim(seconds=-1), lab.claim()
    assert lab.claim() is None
    with pytest.raises(LeaseLostError), lab.archive.scope(lab.project_id, write=True) as scope:
        progress.commit(scope, stale, StepRecord(number=1))
    Turn(lab.archive, stale, threading.Event()).take()
    assert (lab.steps(run), lab.run(run)["usage"]["rollouts"]) == ([], 0)

    Turn(lab.archive, current, threading.Event()).take()
    assert lab.run(run)["verdict"] == "improved"


@on_both_databases
@pytest.mark.parametrize(("action", "status"), [("pause", "paused"), ("cancel", "cancelled")])
def test_a_person_stops_a_run_in_the_middle_of_a_step(lab, models, monkeypatch, action, status):
    monkeypatch.setattr(heartbeat, "BEAT_SECONDS", 0.02)
    run, lease = lab.start(concurrency=1), lab.claim()
    turn = Turn(lab.archive, lease, threading.Event())

    def respond(call):
        if len(models.answered) == 10:
            lab.post(f"/runs/{run['id']}/{action}")
            wait_until(lambda: turn.heartbeat.stopping)
        return routing.respond(call)

    models.respond = respond
    turn.take()
    assert (lab.finish(run)["status"], len(models.answered)) == (status, 11)
    resumed = lab.request("POST", f"/runs/{run['id']}/resume")
    assert resumed.status_code == (200 if action == "pause" else 409)
    assert lab.finish(run)["verdict"] == ("improved" if action == "pause" else None)


@on_both_databases
def test_a_run_that_waits_for_trials_holds_no_slot(lab, models, queued_harness):
    run = lab.start(kind="evaluate", dataset=lab.upload_dataset(routing.tasks_csv(val=4))["id"])
    assert (lab.work(["runs"]), models.answered) == (1, [])
    assert lab.run(run)["unserved_queues"] == ["runs", "trials"]
    with lab.archive.session() as session:
        assert [leases.count_due(session, queue) for queue in ("runs", "trials")] == [0, 4]
    assert (lab.work(["trials"]), lab.work(["runs"])) == (4, 1)
    assert lab.run(run)["score"]["mean"] == 0.25


def test_a_search_over_queued_trials_equals_one_in_place(lab, models, request):
    dataset = lab.upload_dataset(routing.tasks_csv(train=8, val=4, test=4))["id"]
    expected, expected_calls = undisturbed(lab, models, dataset=dataset, repeats=1)
    request.getfixturevalue("queued_harness")
    run = lab.finish(dataset=dataset, repeats=1)
    assert (lab.steps(run), paid_for(models)) == (lab.steps(expected), expected_calls)


def test_an_agents_turns_are_not_paid_again_after_a_pause(lab, models):
    turns = [tool_call("write_file", path=name, content="x") for name in "ab"]
    models.respond = kit.in_turn(*turns, Refusal(401, "Bad key."))
    run = kit.evaluate(lab, harness="agent")
    assert (run["status"], len(models.answered)) == ("paused", 2)

    models.respond = kit.in_turn(*turns, "done")
    run = lab.finish(lab.post(f"/runs/{run['id']}/resume"))
    assert sorted(kit.only_rollout(lab, run)["outcome"]["files"]) == ["a", "b"]
    assert len(models.answered) == 3
