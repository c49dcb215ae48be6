"""Comparing methods and transferring versions: several ordinary runs from one request."""

from statistics import fmean

import pytest

from skillratchet.gates.intervals import holm
from tests.support import routing
from tests.support.browser import logged_in
from worker.methods import METHODS

PRICE = {"input_per_million": 10, "output_per_million": 10}


@pytest.fixture
def settings(lab, models, script):
    lab.connect(models.url, "paid", prices={"target": PRICE, "optimizer": PRICE})
    dataset = lab.upload_dataset(routing.tasks_csv(train=8, val=4, test=12))["id"]
    roles = {"target": "paid:target", "optimizer": "paid:optimizer"}
    return lab.run_request(dataset=dataset, repeats=1, lite={"rounds": 1}, **roles)


def test_methods_share_one_budget_and_the_cache_makes_none_look_cheap(lab, settings):
    asked = {"settings": settings, "methods": ["lite", "ratchet"], "seeds": [0, 1]}
    group = lab.post("/runs/compare", json=asked)
    assert {run["settings"]["max_rollouts"] for run in group["runs"]} == {400}
    lab.work()
    rows = lab.get("/runs/compare", tag=group["tag"])
    first, second = rows[:2]
    assert second["run"]["usage"]["usd"] < first["run"]["usage"]["usd"] * 0.9
    assert second["usd"] == pytest.approx(first["usd"], rel=0.01)

    lite, ratchet = lab.get("/runs/compare/methods", tag=group["tag"])
    gains = [row["run"]["test"]["difference"] for row in rows]
    assert lite["gain"]["difference"] == pytest.approx(fmean(gains[:2]))
    assert ratchet["against_first"]["difference"] == pytest.approx(fmean(gains[2:]) - gains[0])
    raw = [each["gain"]["p_value"] for each in (lite, ratchet)]
    assert [lite["corrected_p"], ratchet["corrected_p"]] == holm(raw) != raw
    page = logged_in(lab).read(f"/p/{lab.project_id}/runs/compare", tag=group["tag"])
    assert page.count('<circle class="run"') == 4 and "Against lite" in page


def test_a_comparison_that_one_method_cannot_run_starts_nothing(lab, settings):
    asked = {"settings": settings | {"gate": "strict"}, "methods": ["lite", "ratchet"]}
    refusal = lab.request("POST", "/runs/compare", json=asked)
    assert refusal.status_code == 422 and "takes no other gate" in refusal.text
    assert lab.get("/runs")["total"] == 0


def test_every_method_starts_from_the_form_alone_or_beside_others(bench, lab, settings):
    visitor, path = logged_in(lab), f"/p/{lab.project_id}/runs"
    fields = {name: settings[name] for name in ("skill", "dataset", "target")}
    folder = bench.custom()["version"]
    form = visitor.read(f"{path}/new")
    assert f'value="{folder}"' in form
    for method in METHODS:
        custom = {"harness.name": "custom", "harness.version": folder}
        assert f'<option value="{method}"' in form
        visitor.submit(path, **fields, method=method, **custom if method == "harnessopt" else {})
        assert lab.get("/runs")["items"][0]["method"] == method
    fields |= {"method": "lite", "compare.methods.evolver": "evolver", "compare.seeds": "1, 2, 3"}
    assert "6 runs" in visitor.submit(f"{path}/estimate", **fields).text
    assert "6 of these 6 runs" in visitor.submit(path, **fields).text


def test_transfer_scores_each_version_once_with_each_model(lab, models, script, settings):
    run = lab.start(**settings)
    path = f"/runs/{run['id']}/transfer"
    assert lab.request("POST", path, json={}).status_code == 409
    run = lab.finish(run)
    refused = {"targets": ["lab:target", "nowhere:model"]}
    assert lab.request("POST", path, json=refused).is_client_error
    assert lab.get(path)["rows"] == []

    models.respond = lambda call: routing.DEFAULT if call.model == "deaf" else script(call)
    visitor, page = logged_in(lab), f"/p/{lab.project_id}{path}"
    assert "queued" in visitor.submit(page, targets="lab:deaf, lab:target").text
    lab.work()
    deaf, same = (row["cells"] for row in lab.get(path)["rows"])
    assert [cell["score"]["mean"] for cell in deaf.values()] == [0.25] * 3
    assert [cell["score"]["mean"] for cell in same.values()] == [0.25, 0.25, run["test"]["best"]]
    assert same["best"]["corrected_p"] == pytest.approx(4 * same["best"]["gain"]["p_value"])
    assert len(models.calls_to("deaf")) == 3 * 12
    assert "+50.0 points" in visitor.read(page)
