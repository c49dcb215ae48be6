"""Money that is set aside: for calls in flight, for lost calls, and for the final test."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from skillratchet.archive import journal
from tests.harnesses import kit
from tests.support import on_both_databases, routing
from tests.support.api import wait_until
from worker.engine import budget
from worker.models import client
from worker.models.retries import Retries

# A call holds $1, for 1,000 tokens, and costs a fifth of a cent.
PRICE = {"input_per_million": 0, "output_per_million": 1000}
FREE = {"input_per_million": 0, "output_per_million": 0}


@pytest.fixture
def evaluation(lab, models):
    lab.connect(models.url, "paid", prices={"target": PRICE})

    def start(tasks, max_usd):
        dataset = lab.upload_dataset(routing.tasks_csv(0, tasks, 0))["id"]
        settings = {"target": "paid:target", "harness": {"max_tokens": 1000}, "max_usd": max_usd}
        return lab.start(kind="evaluate", dataset=dataset, **settings)

    return start


@pytest.fixture
def refused_holds(monkeypatch):
    hold_usd, refused = journal.hold_usd, []

    def counted(*arguments):
        fits = hold_usd(*arguments)
        refused.extend([] if fits else [arguments])
        return fits

    monkeypatch.setattr(journal, "hold_usd", counted)
    return refused


@on_both_databases
def test_a_trial_waits_for_the_holds_of_other_trials(
    lab, models, evaluation, queued_harness, refused_holds
):
    def respond(call):
        wait_until(lambda: refused_holds)
        return routing.respond(call)

    models.respond = respond
    run = evaluation(tasks=2, max_usd=1.5)
    lab.work(["runs"])
    with ThreadPoolExecutor() as slots:
        assert list(slots.map(lab.work, [["trials"]] * 2))
    assert lab.finish(run)["score"]["n"] == 2


@on_both_databases
def test_trials_do_not_each_wait_for_what_a_killed_worker_held(
    lab, monkeypatch, evaluation, queued_harness, refused_holds
):
    monkeypatch.setattr(budget, "PATIENCE_SECONDS", 0.3)
    run = evaluation(tasks=4, max_usd=1.5)
    with lab.archive.session(write=True) as session:
        journal.hold_usd(session, run["id"], 1, 1.5)
    lab.work()
    assert 4 <= len(refused_holds) <= 3 + 3  # only the first looks again, twice at most


def test_calls_in_flight_never_hold_all_that_is_left(lab, models, evaluation, refused_holds):
    committed = []

    def respond(call):
        wait_until(lambda: refused_holds)
        with lab.archive.session() as session:
            committed.append(session.get(journal.Run, run["id"]).usd_committed)
        return routing.respond(call)

    models.respond = respond
    run = evaluation(tasks=6, max_usd=4.5)
    assert lab.finish(run)["score"]["n"] == 6
    assert 2 <= max(committed) < 2.5


@pytest.mark.parametrize(("max_usd", "requests", "scored"), [(1.5, 1, False), (2.5, 2, True)])
def test_a_call_that_timed_out_may_be_billed_so_it_counts_against_the_cap(
    lab, models, monkeypatch, evaluation, max_usd, requests, scored
):
    lab.finish(kind="evaluate", dataset=lab.upload_dataset(routing.tasks_csv(0, 1, 0))["id"])
    monkeypatch.setattr(client, "Retries", partial(Retries, first_delay=0.001))
    lab.archive.config.call_seconds, asked = 1, []

    def respond(call):
        asked.append(call)
        time.sleep(5 if len(asked) == 1 else 0)
        return routing.respond(call)

    models.respond = respond
    run = lab.finish(evaluation(tasks=1, max_usd=max_usd))
    assert (len(asked), run["score"] is not None) == (requests, scored)


def test_a_judges_cost_is_kept_back_for_the_test_though_the_cache_is_warm(lab, models):
    lab.connect(models.url, "paid", prices={"target": FREE, "judge": PRICE})
    grade = json.dumps({"feedback": "Curt. " * 100, "score": 3, "passed": False})
    models.respond = lambda call: grade if call.model == "judge" else "No."
    splits = ["train"] * 3 + ["val"] + ["test"] * 30
    tasks = [{"input": f"q{n}", "rubric": "Is polite.", "split": s} for n, s in enumerate(splits)]
    settings = {"dataset": kit.upload_tasks(lab, tasks)["id"], "judge": "paid:judge"}
    settings |= {"target": "paid:target", "optimizer": "paid:target"}
    lab.finish(kind="evaluate", split="train", **settings)
    models.answered.clear()

    run = lab.finish(max_usd=8, **settings)  # the test's 60 grades cost about $10
    assert (run["status"], run["usage"]["cached"], models.answered) == ("failed", 3, [])
    assert "the final test alone needs" in run["stop_reason"]
