"""Real faults on real processes. They are slow, so pytest runs this file only when it is named."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from tests.support import routing, servers
from tests.support.api import wait_until
from tests.support.service import Machine, worker_of
from worker.engine.turns import MOST_ATTEMPTS


def test_a_step_that_keeps_killing_its_worker_fails_its_own_run_alone(tmp_path, models):
    with Machine(tmp_path, lease_seconds=2).serving() as api:
        killed = set()

        def respond(call):
            if call.model == "deadly" and (worker := worker_of(api.process)):
                killed.add(worker)
                os.kill(worker, signal.SIGKILL)
            if call.model == "slow" and len(killed) < 2:
                wait_until(lambda: len(killed) >= 2)
            return routing.respond(call)

        models.respond = respond
        api.connect(models.url)
        bystander = api.start(kind="evaluate", target="lab:slow")
        deadly = api.wait(api.start(kind="evaluate", target="lab:deadly", concurrency=1), 200)
        assert (deadly["status"], len(killed)) == ("failed", MOST_ATTEMPTS)
        assert "worker died 5 times in a row on the evaluation" in deadly["stop_reason"]
        assert api.wait(bystander)["score"]["n"] == 12


@pytest.mark.parametrize("broker", ["up", "down"])
def test_sigterm_lets_calls_in_flight_finish_and_hands_the_run_over(
    tmp_path, models, new_postgresql_database, broker
):
    asked, answer = threading.Semaphore(0), threading.Event()

    def respond(call):
        asked.release()
        answer.wait(60)
        return routing.respond(call)

    models.respond = respond
    with servers.redis_server() as redis:
        urls = {"database_url": new_postgresql_database(), "broker_url": redis.url}
        machine = Machine(tmp_path, lease_seconds=600, **urls)  # so that no expiry can help
        with machine.serving("web") as api:
            api.connect(models.url)
            run = api.start(kind="evaluate", concurrency=2)
            with machine.background("worker") as first:
                assert asked.acquire(timeout=60) and asked.acquire(timeout=60)
                if broker == "down":
                    redis.stop()
                first.terminate()
                threading.Timer(3, answer.set).start()
                assert first.wait(30) == 0
            assert (len(models.answered), api.run(run)["usage"]["rollouts"]) == (2, 2)
            assert api.get("/workers")["workers"] == []
            if broker == "down":
                redis.start()
            with machine.background("worker"):
                assert api.wait(run, 60)["score"]["n"] == len(models.answered) == 12


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder

    def fill(self):
        with suppress(OSError), (self.folder / "filler").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(2**20))

    def clear(self):
        (self.folder / "filler").unlink()


@pytest.fixture
def small_disk():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to PostgreSQL's user
        mount = ["mount", "-t", "tmpfs", "-o", "size=48m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            pytest.skip("needs the right to mount a tmpfs")
        yield SmallDisk(Path(folder))
        subprocess.run(["umount", "--lazy", folder], check=True)


def filling(disk, models):
    def respond(call):
        if len(models.answered) == 20 and not (disk.folder / "filler").exists():
            disk.fill()
        return routing.respond(call)

    return respond


def test_a_full_disk_pauses_the_run_and_refuses_uploads(tmp_path, models, small_disk):
    machine = Machine(tmp_path, home=small_disk.folder / "home")
    machine.environment["TMPDIR"] = str(small_disk.folder)
    models.respond = filling(small_disk, models)
    with machine.serving() as api:
        api.connect(models.url)
        run = api.wait(api.start(concurrency=1))
        assert run["status"] == "paused"
        assert "disk that holds the archive is full" in run["stop_reason"]

        small_disk.fill()
        for tasks in (5000, 50_000):  # the second is too large to arrive in memory
            file = ("more.csv", routing.tasks_csv(train=tasks))
            refused = api.request("POST", "/datasets", files={"file": file})
            assert (refused.status_code, "disk is full" in refused.text) == (507, True)
        assert api.get("/datasets")["total"] == 1

        small_disk.clear()
        run = api.wait(api.post(f"/runs/{run['id']}/resume"))
        assert (run["verdict"], run["test"]["best"]) == ("improved", 1)
        paid_again = len(models.calls_to("target")) - run["usage"]["rollouts"]
        assert paid_again <= 1  # the call in flight, whose reply may find no room


def test_a_full_disk_under_postgresql_is_named_and_loses_nothing(
    tmp_path, models, small_disk, new_postgresql_database
):
    url, tables = new_postgresql_database(), small_disk.folder / "tables"
    tables.mkdir()
    shutil.chown(tables, "nobody")
    with psycopg.connect(url, autocommit=True) as database:
        database.execute(f"CREATE TABLESPACE small LOCATION '{tables}'")
        database.execute(f"ALTER DATABASE {database.info.dbname} SET default_tablespace = small")
    models.respond = filling(small_disk, models)
    with Machine(tmp_path, database_url=url).serving() as api:
        api.connect(models.url)
        run = api.start(concurrency=1)
        wait_until(lambda: "written: could not extend" in api.process.log.read_text())
        file = ("more.csv", routing.tasks_csv(train=5000))
        assert api.request("POST", "/datasets", files={"file": file}).status_code == 507

        small_disk.clear()
        if api.wait(run)["status"] == "paused":  # if there was room to record that
            api.post(f"/runs/{run['id']}/resume")
        assert api.wait(run)["verdict"] == "improved"


def test_the_command_line_says_that_the_disk_is_full_and_resumes(tmp_path, models, small_disk):
    (tmp_path / "SKILL.md").write_text(routing.SKILL)
    (tmp_path / "tasks.csv").write_text(routing.tasks_csv())
    machine = Machine(tmp_path, home=small_disk.folder / "home")
    models.respond = filling(small_disk, models)
    on = ("--base-url", models.url, "--target", "target", "--optimizer", "optimizer")
    paused = machine.run("optimize", "SKILL.md", "tasks.csv", *on, "--concurrency", 1, "--json")
    resume = ("resume", json.loads(paused.stdout)["id"], "--json")
    small_disk.fill()
    too_soon = machine.run(*resume)
    for done in (paused, too_soon):
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
        assert "is full" in done.stderr

    small_disk.clear()
    assert json.loads(machine.run(*resume).stdout)["verdict"] == "improved"
