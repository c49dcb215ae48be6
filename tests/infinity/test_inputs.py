"""Sets of optimization tasks, and fitting a skill to given tasks."""

import pytest

from tests.support.browser import logged_in

pytestmark = pytest.mark.usefixtures("direct")

ONE_TASK = "id,input,expected\nonly,Message only-1 is about logins. Hurry.,birch\n"
TWO_TASKS = f"{ONE_TASK}too,Message too-2 is about logins. Slowly.,birch\n"


def refusal(lab, path, body):
    response = lab.request("POST", path, json=body)
    assert response.status_code in (400, 422), response.text
    return response.json()["detail"]


def splits(lab, dataset):
    return {task["id"]: task["split"] for task in lab.get(f"/datasets/{dataset}/tasks")["items"]}


def test_a_set_is_built_from_the_page_and_its_tasks_keep_their_splits(loops, lab):
    past = [lab.finish(loops.inner(domain, max_rollouts=3)) for domain in ("a1", "b1", "c1")]
    browser, page = logged_in(lab), f"/p/{lab.project_id}/optimization-sets"
    assert all(f"run-{run['id']}" in browser.read(page) for run in past)
    form = browser.submit(page, **{f"run-{run['id']}": "on" for run in past})
    body = dict(form.url.params)
    dealt = splits(lab, body["dataset"])
    assert list(dealt.values()) == ["train", "val", "test"]

    smaller = lab.post("/optimization-sets", json={"runs": [{"run": past[2]["id"]}]})
    assert splits(lab, smaller["dataset"]).items() < dealt.items()
    twice = {"runs": [{"run": past[0]["id"]}] * 2}
    assert "share a dataset" in refusal(lab, "/optimization-sets", twice)
    assert "`infinity`" in refusal(lab, "/runs", lab.run_request(**body | {"method": "ratchet"}))
    plan = lab.post("/runs/estimate", json=lab.run_request(**body))["report"]
    assert (plan["estimate"]["search_rollouts"], plan["estimate"]["test_rollouts"]) == (18, 2)


def test_given_tasks_get_a_labelled_verdict_from_fresh_repeats(loops, lab):
    single = lab.run_request(dataset=lab.upload_dataset(ONE_TASK)["id"])
    assert "these_tasks_only" in refusal(lab, "/runs", single)

    run = lab.finish(loops.inner(tasks=TWO_TASKS, these_tasks_only=True, repeats=None))
    assert run["headline"].startswith("The skill improved, on these tasks only: 0.0% to 100.0%")
    assert "30 fresh rollouts of 2 tasks" in run["headline"]
    tested = lab.get(f"/runs/{run['id']}/rollouts", split="test")["items"]
    assert len(tested) == 60 and not any(each["cached"] for each in tested)

    # What it was fitted to can never count as held out again.
    skill = {"skill": run["settings"]["skill"], "version": run["best_version"]}
    later = lab.run_request(**skill, dataset=single["dataset"], kind="evaluate", split="test")
    assert "trained on every test task" in refusal(lab, "/runs", later)
