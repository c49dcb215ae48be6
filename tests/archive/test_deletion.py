"""Deleting frees space, and takes nothing that others rely on."""

import secrets

import pytest
from sqlalchemy import func, select

from skillratchet.archive import deletion
from skillratchet.archive.tables import Table
from skillratchet.outcome import Outcome, OutputFile
from tests.support import on_both_databases, routing
from tests.support.browser import logged_in, other_project
from worker.harnesses import HARNESSES
from worker.harnesses.base import Harness
from worker.harnesses.traces import trace_of

pytestmark = pytest.mark.usefixtures("direct")

TASKS = routing.tasks_csv(train=8, val=4, test=4)


@pytest.fixture
def small(lab):
    return {"dataset": lab.upload_dataset(TASKS)["id"], "repeats": 1}


@pytest.fixture
def leaves_files(monkeypatch):
    """Each rollout leaves a large file of its own, and one that all have in common."""

    async def run(skill, assignment, environment):
        contents = {"own": secrets.token_bytes(8) * 2**15, "common": b"same"}
        blobs = await environment.store_files(contents.values())
        files = {p: OutputFile(blob=blob, size=1) for p, blob in zip(contents, blobs, strict=True)}
        return Outcome(output="amber", trace=trace_of("chat", "target", []), files=files)

    monkeypatch.setitem(HARNESSES, "chat", Harness(run))


def counts(lab):
    with lab.archive.session() as session:
        return {
            name: session.scalar(select(func.count()).select_from(table))
            for name, table in Table.metadata.tables.items()
        }


def delete(lab, run):
    response = lab.request("DELETE", f"/runs/{run['id']}")
    assert response.status_code == 204, response.text


def files_of(lab, run):
    path = f"/runs/{run['id']}/rollouts"
    keys = [each["rollout_key"] for each in lab.get(path)["items"]]
    found = [lab.request("GET", f"{path}/{k}/files/{f}") for k in keys for f in ("own", "common")]
    assert {response.status_code for response in found} == {200}
    return [response.content for response in found]


@on_both_databases
def test_shared_rollouts_and_files_stay_until_their_last_run_goes(lab, small, leaves_files):
    evaluate = small | {"kind": "evaluate"}
    lab.upload_skill()
    before = counts(lab)
    payer, other = lab.finish(**evaluate | {"repeats": 2}), lab.finish(**evaluate, split="test")
    sharer = lab.finish(**evaluate)
    assert sharer["usage"]["cached"] == 4
    files = files_of(lab, sharer), files_of(lab, other)

    delete(lab, payer)
    assert "deleted by tester" in lab.request("GET", f"/runs/{payer['id']}").json()["detail"]
    assert (files_of(lab, sharer), files_of(lab, other)) == files
    assert (counts(lab)["rollouts"], counts(lab)["blobs"] - before["blobs"]) == (8, 10)
    later = lab.finish(**evaluate | {"repeats": 2})
    assert later["usage"]["cached"] == 4

    for run in (sharer, later, other):
        delete(lab, run)
    grown = {name for name, count in counts(lab).items() if count != before[name]}
    assert grown == {"deleted_runs", "events"}
    if lab.archive.engine.dialect.name == "sqlite":
        assert lab.archive.config.file("archive.db").stat().st_size < 2**20  # of 4 MiB of files


def test_a_run_that_has_found_rollouts_in_the_cache_still_gets_them(lab, small, models):
    payer = lab.finish(**small, kind="evaluate")
    held = []

    def respond(call):  # the second repeat of the first task, with three cached ones to come
        if not held:
            delete(lab, payer)
            held.append(counts(lab)["rollouts"])
        return routing.respond(call)

    models.respond = respond
    run = lab.finish(**small | {"repeats": 2}, kind="evaluate", concurrency=1)
    assert (run["status"], run["usage"]["cached"], held) == ("finished", 4, [4])
    deletion.tidy(lab.archive)
    assert counts(lab)["rollouts"] == 8


def test_what_a_deleted_run_saw_stays_seen_and_its_versions_stay(lab, small):
    run = lab.finish(**small)
    skill, best = run["settings"]["skill"], run["best_version"]
    lineage, visitor = lab.get(f"/skills/{skill}/versions"), logged_in(lab)
    assert "Delete this run" in visitor.read(f"/p/{lab.project_id}/runs/{run['id']}")
    visitor.submit(f"/p/{lab.project_id}/runs/{run['id']}/delete")

    assert (counts(lab)["runs"], counts(lab)["calls"], counts(lab)["rollouts"]) == (0, 0, 0)
    assert lab.get(f"/skills/{skill}/versions") == lineage
    assert lab.get(f"/datasets/{small['dataset']}")["test_uses"] == 1
    assert f"runs/{run['id']}" not in visitor.read(f"/p/{lab.project_id}/activity")
    moved = lab.upload_dataset(TASKS.replace(",train", ",test"))["id"]
    scored = lab.finish(skill=skill, version=best, dataset=moved, kind="evaluate", split="test")
    assert scored["score"]["n"] == 4  # not the eight that it was trained on
    concerns = lab.get(f"/skills/{skill}/review", version=best)["concerns"]
    assert concerns == ["No run has given this version a verdict."]


def test_a_run_stays_while_it_is_under_way_or_backs_a_release(lab, small):
    def refusal(run):
        response = lab.request("DELETE", f"/runs/{run['id']}")
        assert response.status_code == 409
        return response.json()["detail"]

    released = lab.finish(**small)
    approval = {"version": released["best_version"], "despite_concerns": True}
    lab.post(f"/skills/{released['settings']['skill']}/releases", json=approval)
    assert "Release 1" in refusal(released)
    run = lab.start(**small)
    assert "Cancel it first" in refusal(run)
    lab.claim()
    lab.post(f"/runs/{run['id']}/cancel")
    assert "still stopping" in refusal(run)


@on_both_databases
def test_a_project_goes_whole_and_alone(lab, small, models, leaves_files):
    def remove(project, confirm):
        return lab.request("DELETE", f"/projects/{project}", params={"confirm": confirm})

    kept = lab.finish(**small, kind="evaluate")
    before, own_token = counts(lab), lab.token
    lab.post("/projects", json={"name": "trial"})
    lab.token = lab.post("/tokens", json={"name": "x"}, params={"project": "trial"})["token"]
    lab.connect(models.url)
    evaluate = {"kind": "evaluate", "dataset": lab.upload_dataset(TASKS)["id"], "repeats": 1}
    delete(lab, lab.finish(**evaluate))
    lab.finish(**evaluate)
    queued, lab.token = lab.start(**evaluate), own_token

    assert remove("trial", "default").status_code == 422
    assert remove("trial", "trial").status_code == 409
    lab.post(f"/runs/{queued['id']}/cancel", params={"project": "trial"})
    assert remove("trial", "trial").status_code == 204
    assert counts(lab) == before
    assert files_of(lab, kept)
    assert remove("default", "default").status_code == 409
    assert remove(other_project(lab), "elsewhere").status_code == 404
