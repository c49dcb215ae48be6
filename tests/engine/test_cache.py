"""Nothing is paid for twice, and nothing is reused where it does not apply."""

import pytest

from tests.support import routing
from tests.support.model_server import Refusal


def test_the_same_evaluation_again_is_free(lab, models):
    first, second = lab.finish(kind="evaluate"), lab.finish(kind="evaluate")
    assert len(models.answered) == 12
    assert (second["score"], second["usage"]["cached"]) == (first["score"], 12)


def test_a_cached_rollout_is_not_a_second_sample(lab, models):
    lab.finish(kind="evaluate")
    run = lab.finish(kind="evaluate", repeats=3)
    assert (len(models.answered), run["usage"]["rollouts"], run["usage"]["cached"]) == (36, 36, 12)


@pytest.mark.parametrize(
    "change",
    [{"target": "lab:other"}, {"harness": {"temperature": 0.5}}, {"target": "second:target"}],
)
def test_another_model_endpoint_or_parameter_reuses_nothing(lab, models, change):
    lab.connect(models.url.replace("/v1", "/v2"), "second")
    lab.finish(kind="evaluate")
    assert lab.finish(kind="evaluate", **change)["usage"]["cached"] == 0


def test_a_changed_answer_is_graded_again_without_a_new_rollout(lab, models):
    lab.finish(kind="evaluate")
    swapped = routing.tasks_csv().replace(",amber,", ",x,").replace(",birch,", ",amber,")
    dataset = lab.upload_dataset(swapped.replace(",x,", ",birch,"))
    run = lab.finish(kind="evaluate", dataset=dataset["id"])
    graded = lab.get(f"/runs/{run['id']}/rollouts")["items"]
    assert {r["task_id"] for r in graded if r["grade"]["hard"]} == {"val-1", "val-5", "val-9"}
    assert len(models.answered) == 12


def test_a_prompt_that_did_not_fit_is_tried_again_by_the_next_run(lab, models):
    models.respond = lambda call: Refusal(400, "The prompt exceeds the context size.")
    assert lab.finish(kind="evaluate")["score"]["mean"] == 0
    models.respond = routing.respond
    assert lab.finish(kind="evaluate")["score"]["mean"] == 0.25


def test_two_runs_at_once_each_keep_the_output_that_they_graded(lab, models):
    dataset = lab.upload_dataset(routing.tasks_csv(val=1))["id"]
    slow, quick = (lab.start(kind="evaluate", dataset=dataset) for _ in range(2))

    def respond(call):
        models.respond = lambda call: "amber"
        lab.work()  # the second run, from start to end, while the first waits for its reply
        return "birch"

    models.respond = respond
    lab.work()
    for run, output in ((slow, "birch"), (quick, "amber")):
        (listed,) = lab.get(f"/runs/{run['id']}/rollouts")["items"]
        rollout = lab.get(f"/runs/{run['id']}/rollouts/{listed['rollout_key']}")
        assert (rollout["outcome"]["output"], rollout["grade"]["answer"]) == (output, output)


def test_the_rollouts_that_a_search_chose_on_do_not_score_its_result(lab):
    search = lab.finish()
    compared = {"version": search["best_version"], "against": search["seed_version"]}
    run = lab.finish(kind="evaluate", **compared)
    assert run["usage"]["cached"] == 0
    assert any("flatters" in note for note in run["notes"])
