"""Text and numbers that Python holds and a database does not. benchmarks/fuzz_api.py seeks more."""

import json

from tests.support import on_both_databases, routing

HALF, NUL = "a\ud800", "a\0b"


def status(lab, path, body):
    headers = {"Content-Type": "application/json"}
    return lab.request("POST", path, content=json.dumps(body), headers=headers).status_code


@on_both_databases
def test_a_nul_in_one_runs_settings_or_replies_breaks_no_query(lab, models):
    models.respond = lambda call: f"{NUL} \\u0000 😀"
    dataset = lab.upload_dataset(routing.tasks_csv(train=2, val=2, test=2))["id"]
    body = lab.run_request(dataset=dataset, kind="evaluate", optimizer=f"lab:{NUL}")
    run = lab.finish(lab.post("/runs", json=body))
    assert (run["status"], run["settings"]["optimizer"]) == ("finished", f"lab:{NUL}")
    assert lab.post("/runs/estimate", json=body)["report"]["estimate"]["minutes"] is not None
    assert lab.get(f"/runs/{run['id']}/triggers") == []


@on_both_databases
def test_what_cannot_be_stored_is_refused_or_not_found(lab):
    connection = {"name": "c", "provider": "openai"}
    assert status(lab, "/connections", connection | {"api_key": HALF}) == 422
    assert status(lab, "/runs", lab.run_request(seed=2**63)) == 422
    assert status(lab, "/runs", lab.run_request(skill=NUL)) == 404
    assert lab.get("/runs", q=NUL, tag=NUL)["total"] == 0
