"""Nothing is paid for twice, and nothing is reused where it does not apply."""

import pytest

from tests.support import routing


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
