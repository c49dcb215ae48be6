import json
import re
import signal
import subprocess
import threading
from functools import partial

import pytest

from tests.support import routing
from tests.support.model_server import Refusal
from tests.support.service import Machine


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "router").mkdir()
    (tmp_path / "router/SKILL.md").write_text(routing.SKILL)
    (tmp_path / "tasks.csv").write_text(routing.tasks_csv())
    return Machine(tmp_path)


def on(models):
    return "tasks.csv", "--base-url", models.url, "--target", "target"


def test_ctrl_c_says_how_to_resume_and_that_finishes_the_job(machine, models):
    asked, interrupted = threading.Event(), threading.Event()

    def respond(call):
        if "topic" in call.fields:
            asked.set()
            interrupted.wait(60)
        return routing.respond(call)

    models.respond = respond
    arguments = ("optimize", "router", *on(models), "--optimizer", "optimizer", "--out", ".")
    # A shell's background jobs ignore SIGINT, and pass that on.
    as_in_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with machine.start(*arguments, stderr=subprocess.PIPE, preexec_fn=as_in_a_terminal) as process:
        assert asked.wait(60)
        process.send_signal(signal.SIGINT)
        advice = next(line for line in process.stderr if "skillratchet resume" in line)
        interrupted.set()
    assert process.returncode == 1

    done = machine.run(*advice.split("skillratchet")[1].split(), "--json")
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "improved")
    assert "Pilot: " in done.stderr
    assert "logins, answer birch" in (machine.folder / "router/SKILL.md").read_text()
    assert (machine.folder / "router.1.bak/SKILL.md").read_text() == routing.SKILL
    assert "+- If it is about logins" in (machine.folder / "report.md").read_text()


def test_commands_use_the_running_service_and_exit_by_the_result(machine, models):
    rules = "\n".join(map(routing.rule, routing.QUEUES))
    (machine.folder / "good.md").write_text(f"{routing.SKILL}\n{rules}\n")
    with machine.serving() as api:
        worse = machine.run("evaluate", "router", *on(models), "--against", "good.md", "--json")
        run = json.loads(worse.stdout)
        assert (worse.returncode, run["against"]["verdict"]) == (1, "worse")
        assert (run["score"]["split"], run["score"]["n"], run["score"]["mean"]) == ("val", 12, 0.25)
        assert api.url in worse.stderr

        remote = {"SKILLRATCHET_SERVER": api.url, "SKILLRATCHET_TOKEN": api.token}
        remote["SKILLRATCHET_API_KEY"] = "sk-local"
        better = machine.run(
            "evaluate", "good.md", *on(models), "--against", "none", variables=remote
        )
        assert better.returncode == 0
        assert re.search(r"100\.0% on 12 val tasks .* no skill .* improved", better.stdout)
        assert not any(connection["has_key"] for connection in api.get("/connections")["items"])

        models.respond = lambda call: Refusal(401, "Bad key.")
        paused = machine.run("optimize", "router", *on(models))
        assert paused.returncode == 1
        assert "Bad key" in paused.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing", "tasks.csv", "--target", "local:x"], "missing"),
        (["router", "tasks.csv", "--target", "local:x", "--config", "run.yaml"], "max_rolouts"),
    ],
)
def test_bad_input_exits_with_2_and_its_cause(machine, arguments, cause):
    (machine.folder / "run.yaml").write_text("max_rolouts: 5\n")
    done = machine.run("optimize", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
