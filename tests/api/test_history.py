"""Steering, finding, comparing and exporting runs."""

import csv
import io
import zipfile

from tests.support import on_both_databases, routing
from tests.support.model_server import Refusal


def test_a_steering_note_reaches_the_optimizer_and_a_comment_does_not(lab, models):
    run = lab.start()
    path = f"/runs/{run['id']}/comments"
    lab.post(path, json={"text": "Keep it short.", "steers": True})
    lab.post(path, json={"text": "Lunch?"})
    lab.finish(run)
    prompts = [call.prompt for call in models.calls_to("optimizer")]
    assert any("Keep it short." in prompt for prompt in prompts)
    assert not any("Lunch?" in prompt for prompt in prompts)
    assert lab.request("POST", path, json={"text": "Late.", "steers": True}).status_code == 409


def test_a_budget_only_goes_up_and_the_run_uses_it(lab):
    run = lab.start(max_rollouts=5)
    path = f"/runs/{run['id']}/budget"
    for caps in ({"max_rollouts": 4}, {"max_usd": 1}):
        assert lab.request("POST", path, json=caps).status_code == 422
    assert lab.post(path, json={"max_rollouts": 400})["estimate"]["search_rollouts"] == 400
    assert lab.finish(run)["verdict"] == "improved"
    assert lab.request("POST", path, json={"max_rollouts": 500}).status_code == 409


@on_both_databases
def test_filters_summaries_and_comparisons_agree_with_the_runs(lab):
    gained, starved = lab.finish(), lab.finish(max_rollouts=5)
    lab.request("PUT", f"/runs/{gained['id']}/tags", json={"tags": ["夜间", "100%"]})
    lab.post(f"/runs/{starved['id']}/comments", json={"text": "Too Small"})

    def found(**filters):
        return [run["id"] for run in lab.get("/runs", **filters)["items"]]

    assert found(q="router", method="ratchet", person="tester") == [starved["id"], gained["id"]]
    assert found(verdict="improved") == found(tag="夜间") == found(q="%") == [gained["id"]]
    assert found(q="too small") == [starved["id"]]
    assert found(model="lab:other") == found(q="_") == []

    first, second = lab.get("/runs/compare", run=[starved["id"], gained["id"]])
    assert second["corrected_p"] == 2 * gained["test"]["p_value"]
    assert second["against_first"]["difference"] == gained["test"]["best"] - starved["test"]["best"]
    assert first["against_first"] is None

    grid = lab.get(f"/runs/{gained['id']}/grid", split="test", changed=True)
    assert grid["total"] == gained["test"]["fixed"] == 24
    assert grid["versions"] == [gained["seed_version"], gained["best_version"]]
    assert [grid["items"][0]["cells"][v]["state"] for v in grid["versions"]] == ["failed", "passed"]
    assert lab.get(f"/datasets/{gained['settings']['dataset']}")["test_uses"] == 2
    assert lab.post("/runs/estimate", json=lab.run_request())["report"]["estimate"]["minutes"] > 0
    lab.start()
    runs = lab.get("/workers")["queues"][0]
    assert runs == {"name": "runs", "served": False, "waiting": 1, "in_hand": 0}


@on_both_databases
def test_a_wrong_label_is_doubted_and_an_outage_is_not(lab, models):
    tasks = routing.tasks_csv().replace(
        "val-0 is about refunds.,amber", "val-0 is about refunds.,delta"
    )
    models.respond = lambda call: Refusal(400) if "val-4 " in call.last else routing.respond(call)
    dataset = lab.upload_dataset(tasks)["id"]
    run = lab.finish(dataset=dataset)
    doubted = [doubt["task"]["id"] for doubt in lab.get(f"/datasets/{dataset}/doubts")["items"]]
    assert [id for id in doubted if id.startswith("val")] == ["val-0"]
    rows = {row["task_id"]: row for row in lab.get(f"/runs/{run['id']}/grid", split="val")["items"]}
    assert {(c["state"], c["score"]) for c in rows["val-4"]["cells"].values()} == {("error", None)}


def test_an_exported_cell_never_becomes_a_formula(lab):
    run = lab.finish(dataset=lab.upload_dataset(filename="=1+1.csv")["id"])
    lab.request("PUT", f"/runs/{run['id']}/tags", json={"tags": ["@SUM(A1)", "中文"]})
    exported = lab.request("GET", "/runs/export.csv").content.decode("utf-8-sig")
    [row] = csv.DictReader(io.StringIO(exported))
    assert (row["dataset"], row["tags"]) == ("'=1+1.csv", "'@SUM(A1), 中文")
    assert (float(row["seed"]), float(row["score"])) == (run["test"]["seed"], run["test"]["best"])
    assert lab.get("/runs/export.json")[0]["dataset_name"] == "=1+1.csv"
    assert lab.get("/runs/export.json", verdict="worse") == []


def test_a_methods_own_files_are_served_only_if_it_has_any(lab):
    run = lab.start(method="skillopt")
    files = zipfile.ZipFile(io.BytesIO(lab.request("GET", f"/runs/{run['id']}/method.zip").content))
    assert files.read("best_skill.md").decode() == routing.SKILL
    assert lab.request("GET", f"/runs/{lab.start()['id']}/method.zip").status_code == 404
