"""Direct use: the API, the pages and the command."""

import json
import os

import pytest
from typer.testing import CliRunner

from skillratchet.cli import follow, hosting
from skillratchet.cli.client import Client
from skillratchet.cli.main import app
from tests.support import kernels
from tests.support.browser import logged_in
from tests.support.kernels import claiming
from worker.kernels.errors import BadJobError, HostError


@pytest.fixture
def command(lab, tmp_path, monkeypatch):
    """Runs `kernel bench` against the lab, which works whenever the command waits."""
    client = Client("http://127.0.0.1", lab.token)
    client.request = lambda *request, **options: lab.request(*request, **options)
    monkeypatch.setattr(hosting, "running_service", lambda: client)
    monkeypatch.setattr(follow, "poll", lambda _, path: (lab.work(), client.get(path))[1])
    monkeypatch.setattr(follow, "POLL_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    for name, text in {"p": kernels.problem(), "a": claiming(2), "b": "\x1b[2Jerror"}.items():
        (tmp_path / f"{name}.py").write_text(text)
    return lambda *more: CliRunner().invoke(app, ["kernel", "bench", "p.py", "a.py", "b.py", *more])


def test_the_command_prints_each_result_and_leaves_a_history(lab, pretender, command):
    done = command("--device", "cpu", "--json")
    fast, broken = json.loads(done.stdout)["results"]
    assert fast.keys() >= {"solution", "correct", "speedup", "interval", "evidence", "reason"}
    assert (done.exit_code, fast["solution"], broken["correct"]) == (0, "a.py", False)
    said = command("--device", "cpu").stdout
    assert "a.py: faster, 2." in said and "b.py: failed (build)" in said and "\x1b" not in said
    assert lab.get("/kernels")["total"] == 2


@pytest.mark.parametrize(("error", "status"), [(HostError, 1), (BadJobError, 2)])
def test_the_exit_status_tells_the_machine_from_the_problem(pretender, command, error, status):
    def measure(*_):
        raise error("no good")

    pretender.measure = measure
    done = command("--device", "cpu")
    assert done.exit_code == status and "no good" in done.stderr


def test_with_no_service_the_command_becomes_the_evaluator(command, monkeypatch):
    monkeypatch.setattr(hosting, "running_service", lambda: None)
    monkeypatch.setattr(os, "execv", lambda _, argv: (print(*argv[1:]), exit(0)))
    said = command("--mode", "eval").stdout
    assert said.startswith("-P -m worker.kernels") and said.endswith("-- p.py a.py b.py\n")
    assert "--mode=eval" in said and "--device" not in said


@pytest.mark.parametrize(
    ("sent", "data", "cause"),
    [
        (kernels.files("x", source=claiming(1)), {}, "does not define Model or get_inputs"),
        (kernels.files("x" * 2**21), {}, "1 MB"),
        (kernels.files(), {}, "solutions"),
        (kernels.files("x"), {"device": "tpu"}, "device"),
        (kernels.files("x"), {"turns": "2"}, "unknown key"),
    ],
)
def test_a_bad_submission_is_refused_with_its_cause(lab, sent, data, cause):
    refused = lab.request("POST", "/kernels", files=sent, data=data)
    assert refused.is_client_error and cause in refused.json()["detail"]
    assert lab.get("/kernels")["total"] == 0


def test_the_pages_follow_a_bench_and_keep_markup_as_text(lab, pretender):
    visitor, path = logged_in(lab), f"/p/{lab.project_id}/kernels"
    sent = [*kernels.files(claiming(2), claiming(0)), ("solutions", ("<x-evil>", "<x-evil>"))]
    waiting = visitor.post(path, files=sent, data={"device": "cpu"})
    assert "No worker serves the trials queue" in waiting.text and "hx-get" in waiting.text
    lab.work()
    page = visitor.read(str(waiting.url))
    assert page.count("<circle") == 16 and "Pretend card" in page and "the output is off" in page
    assert "&lt;x-evil" in page and "<x-evil" not in page and "hx-get" not in page
    assert "1 correct · 2 failed" in visitor.read(path)
