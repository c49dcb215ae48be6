"""Ways in which other optimizers have misled their users or wasted their money."""

import random

import pytest

from tests.support import routing
from tests.support.browser import logged_in
from tests.support.model_server import Refusal
from worker.engine.optimizer import ROOMS

SMALL = routing.tasks_csv(train=8, val=4, test=4)


def small(lab, tasks=SMALL, **settings):
    return lab.finish(dataset=lab.upload_dataset(tasks)["id"], repeats=1, **settings)


def test_a_coin_flip_that_passes_the_gate_is_not_called_improved(lab, models):
    def respond(call):
        if not routing.split_of(call) or call.model == "optimizer":
            return routing.respond(call)
        right = routing.QUEUES[routing.MESSAGE.search(call.last)[3]]
        return random.Random(call.prompt).choice([right, "none"])

    models.respond = respond
    options = {"num_epochs": 1, "batch_size": 2, "failure_only": True}
    run = small(lab, routing.tasks_csv(8, 8, 16), method="skillopt", skillopt=options)
    assert run["best_version"] != run["seed_version"]
    assert run["verdict"] == "inconclusive"


def test_the_search_stops_once_nothing_fails(lab):
    run = small(lab, max_rollouts=2000)
    assert (run["stop_reason"], run["test"]["best"]) == ("No train task fails any more.", 1)
    assert run["usage"]["rollouts"] < 100


def test_a_column_named_answer_is_scored_and_none_at_all_is_refused_unspent(lab, models):
    unknown = {"file": ("tasks.csv", SMALL.replace("expected", "zzz"))}
    refused = lab.request("POST", "/datasets", files=unknown)
    assert (refused.status_code, models.answered) == (422, [])
    assert "zzz" in refused.json()["detail"]
    run = small(lab, SMALL.replace("expected", "answer"), kind="evaluate")
    assert run["score"]["mean"] == 0.25


def test_a_score_is_never_served_to_another_task_in_the_same_place(lab):
    def tasks(topic):
        return f"id,input,expected,split\nt1,Message val-1 is about {topic}.,amber,val\n"

    skill = lab.upload_skill(f"{routing.SKILL}\n{routing.rule('logins')}\n")["id"]
    runs = [small(lab, tasks(t), kind="evaluate", skill=skill) for t in ("refunds", "logins")]
    assert [(run["score"]["mean"], run["usage"]["cached"]) for run in runs] == [(1, 0), (0, 0)]


def test_a_lopsided_dataset_and_a_thin_budget_are_named_before_the_run(lab, models):
    dataset = lab.upload_dataset(SMALL.replace("birch", "amber").replace("cedar", "amber"))
    request = lab.run_request(dataset=dataset["id"], max_rollouts=20)
    notes = " ".join(lab.post("/runs/estimate", json=request)["report"]["notes"])
    assert "Always answering 'amber' scores 75%" in notes
    assert "one step at most" in notes
    assert models.answered == []


def test_a_better_mean_shows_its_broken_tasks_and_each_score_its_split_and_n(lab, models):
    def respond(call):
        broken = call.model == "target" and "val-0 " in call.last and "logins" in call.system
        return "delta" if broken else routing.respond(call)

    models.respond = respond
    run = small(lab, routing.tasks_csv(train=8, val=8, test=4))
    step = lab.steps(run)[0]
    (accepted, *_), (candidate, *_) = step["decisions"], step["candidates"]
    assert (accepted["outcome"], accepted["broken"]) == ("accept", ["val-0"])
    assert (candidate["score"]["split"], candidate["score"]["n"]) == ("val", 8)
    assert "4 test tasks" in run["headline"]
    page = logged_in(lab).read(f"/p/{lab.project_id}/runs/{run['id']}/steps/1")
    assert "val-0" in page.partition("Broken")[2]


def test_huge_traces_never_make_a_huge_prompt(lab, models):
    run = small(lab, SMALL.replace(".,", "." + " blah" * 8000 + ","), max_rollouts=60)
    assert lab.edits(run)
    assert max(len(call.prompt) for call in models.calls_to("optimizer")) < ROOMS[0] + 10_000


@pytest.mark.parametrize(
    "refusal",
    [
        Refusal(400, "This model takes no such request."),
        Refusal(429, "You exceeded your current quota.", code="insufficient_quota"),
    ],
)
def test_an_optimizer_that_refuses_or_has_no_quota_pauses_before_the_search(lab, models, refusal):
    models.respond = lambda call: refusal if call.model == "optimizer" else routing.target(call)
    run = small(lab)
    assert (run["status"], run["phase"], len(models.answered)) == ("paused", "pilot", 3)
    assert refusal.message in run["stop_reason"]
    models.respond = routing.respond
    assert lab.finish(lab.post(f"/runs/{run['id']}/resume"))["test"]["best"] == 1


def test_one_unlucky_optimizer_call_pauses_nothing(lab, models):
    failures = [Refusal(500)] * 2  # as many attempts as a call has here
    unlucky = lambda call: call.model == "optimizer" and call.fields and failures  # noqa: E731
    models.respond = lambda call: failures.pop() if unlucky(call) else routing.respond(call)
    assert (small(lab, concurrency=1)["status"], failures) == ("finished", [])


@pytest.mark.parametrize("mime", ["application/vnd.ms-excel", "application/json"])
def test_a_wrong_mime_type_does_not_refuse_a_good_csv(lab, mime):
    saved = "\ufeff" + SMALL.replace(",", ";")
    dataset = lab.post("/datasets", files={"file": ("tasks.csv", saved.encode(), mime)})
    assert dataset["summary"]["splits"] == lab.upload_dataset(SMALL)["summary"]["splits"]
