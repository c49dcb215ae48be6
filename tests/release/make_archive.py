"""Write this release's archive: `python -m pytest tests/release/make_archive.py`.

It is written as a test for the sake of the fixtures. Never change the files of a past release.
"""

import gzip
import json
from importlib.metadata import version

from sqlalchemy import update

from skillratchet.archive import accounts
from skillratchet.archive.backup.writing import export
from skillratchet.archive.keys import KeyCipher
from skillratchet.archive.tables import Token
from skillratchet.config import Config
from tests.archive.test_deletion import leaves_files
from tests.infinity.conftest import Loops
from tests.infinity.world import World
from tests.methods.conftest import bench, in_process, script
from tests.methods.test_contract import CASES, SHORT, SIZES
from tests.methods.world import WORDY
from tests.release import released
from tests.support import kernels, routing
from tests.support.browser import person

__all__ = ["bench", "in_process", "leaves_files", "script"]


def test_make(lab, bench, models, script, in_process, request, tmp_path):
    lab.archive.cipher = KeyCipher(Config(home=tmp_path, secret_key=released.SECRET))
    lab.connect(models.url.replace("/v1", "/v2"), "paid", api_key="sk-released")
    person(lab, "member", "member")

    models.respond = World()
    lab.finish(Loops(lab).outer())
    models.respond = script
    finished = [start(bench, case) for case in CASES]
    work_and_approve(lab)
    assert {lab.run(run)["status"] for run in finished} == {"finished"}
    first = lab.run(finished[0])
    approval = {"version": first["best_version"], "run": first["id"], "despite_concerns": True}
    lab.post(f"/skills/{first['settings']['skill']}/releases", json=approval)
    lab.post(f"/runs/{first['id']}/comments", json={"text": "Naïve, but 好."})
    lab.request("PUT", f"/runs/{first['id']}/tags", json={"tags": ["first"]})
    lab.request("DELETE", f"/runs/{lab.finish(kind='evaluate')['id']}").raise_for_status()
    for case in CASES:
        stop_after_a_step(lab, models, script, start(bench, case, target="paid:target"))

    request.getfixturevalue("leaves_files")
    one_task = lab.upload_dataset("input,expected,split\nLeave a file.,amber,val\n")
    lab.finish(kind="evaluate", dataset=one_task["id"], grader="exact", repeats=1)
    kernels.Pretender(request.getfixturevalue("monkeypatch"))
    kernels.submit(lab, kernels.claiming(2))
    written = {"tasks": [{"input": "Where is my parcel?", "expected": "cedar"}]}
    models.respond = lambda call: json.dumps(written)
    lab.post(
        "/generations", json={"skill": first["settings"]["skill"], "model": "lab:x", "count": 1}
    )
    lab.work()
    lab.post("/invitations", json={})
    with lab.archive.session(write=True) as session:
        own = update(Token).where(Token.digest == accounts.digest(lab.token))
        session.execute(own.values(digest=accounts.digest(released.TOKEN)))
    lab.token = released.TOKEN

    folder = released.FOLDER / version("skillratchet")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "archive.jsonl.gz").open("wb") as file:
        rows = export(lab.archive, file).rows
    assert all(rows.values()), f"a table is empty: {rows}"
    answers = {path: released.answer(lab, path) for path in released.paths(lab)}
    (folder / "answers.json.gz").write_bytes(gzip.compress(json.dumps(answers).encode()))


def start(bench, case, **settings):
    inputs = {"skill": WORDY, "tasks": routing.tasks_csv(**SIZES)}
    if case == "harnessopt":
        inputs["harness"] = bench.custom()
    return bench.start(**inputs | SHORT | CASES[case] | settings)


def work_and_approve(lab):
    lab.work()
    for run in lab.get("/runs", status="awaiting_approval")["items"]:
        lab.post(f"/runs/{run['id']}/approve")
        lab.work()


def stop_after_a_step(lab, models, script, run):
    """So that its method's state is in the archive."""

    def respond(call):
        if lab.run(run)["steps"]:
            lab.draining.set()
        return script(call)

    models.respond = respond
    lab.work()
    if lab.run(run)["status"] == "running":
        lab.post(f"/runs/{run['id']}/pause")
    assert lab.run(run)["status"] in ("paused", "awaiting_approval")
    lab.draining.clear()
