"""Which worker takes a kernel, and what becomes of the machine's faults."""

import subprocess
import sys

import pytest

from skillratchet.archive import runs, workers
from skillratchet.equipment import Equipment
from tests.support import kernels, on_both_databases
from tests.support.kernels import claiming, host
from worker import equipment
from worker.engine.turns import Turn
from worker.kernels.errors import BadJobError, HostError
from worker.service import Service

QUEUES = ("runs", "trials", "gpu")


@pytest.fixture
def worker(lab, pretender, monkeypatch):
    """A worker's own choice of work, without its Celery slots."""

    def start(has, queues=QUEUES):
        monkeypatch.setattr(equipment, "own_equipment", lambda: has)
        service = Service(lab.archive.config, queues, slots=8)
        service._archive = lab.archive
        with lab.archive.session(write=True) as session:
            workers.check_in(session, service._id, "w", queues, 8, 0, service._equipment)

        def work():
            pretender.equipment = has
            service._work()

        service.work = work
        return service

    return start


def solutions(lab, bench):
    return lab.get(f"/kernels/{bench['id']}")["solutions"]


@on_both_databases
def test_work_is_left_to_the_worker_that_can_do_it(lab, worker, pretender):
    bare, cpu_only = worker(Equipment()), worker(host("cpu", toolchain="torch 2+cpu"))
    builder = worker(host("cuda").model_copy(update={"cards": ()}), ["trials"])
    other_card = worker(host("cuda", toolchain="torch 1", arch="9.0a"), ["gpu"])
    card = worker(host("cuda"), ["gpu"])
    bench, seen = kernels.submit(lab, claiming(2), device="cuda"), []
    for each in (bare, cpu_only, card, builder, bare, cpu_only, other_card, card):
        each.work()
        seen.append(solutions(lab, bench)[0]["status"])
    assert seen == ["building"] * 3 + ["measuring"] * 4 + ["finished"]
    assert [job.arch for job in pretender.built] == ["8.0"]  # once: it travelled


@pytest.mark.parametrize("cards", [1, 2])
def test_a_worker_times_as_many_kernels_at_once_as_it_has_cards(lab, worker, cards):
    has = host("cpu", *["cuda"] * cards)
    builder, timer = worker(has, ["trials"]), worker(has, ["gpu"])
    kernels.submit(lab, *map(claiming, (1, 2, 3, 4)), device="cuda")
    building = list(iter(builder._claim, None))
    assert len(building) == has.builds_at_once
    builder._held.clear()
    builder.work()
    for lease in building:
        Turn(lab.archive, lease, lab.draining).take()
    assert len(list(iter(timer._claim, None))) == cards


@pytest.mark.parametrize(("has", "cause"), [(Equipment(), "torch"), (host("cpu"), "a GPU")])
def test_a_run_that_no_worker_can_serve_pauses_and_says_why(lab, models, worker, has, cause):
    models.respond = lambda call: claiming(2)
    run = kernels.start(lab, {"val": 1}, kernel={"device": "cuda"}, kind="evaluate")
    worker(has).work()
    paused = lab.run(run)
    assert paused["status"] == "paused" and cause in paused["stop_reason"]

    lab.post(f"/runs/{run['id']}/resume")
    worker(host("cuda")).work()
    assert lab.run(run)["kernels"][0]["evidence"] == "gpu_timed"
    assert len(models.answered) == 1


@pytest.mark.parametrize("error", [HostError("the card is busy"), BadJobError("zeros pass")])
def test_a_fault_of_the_machine_or_the_problem_is_no_score(lab, models, pretender, error):
    def measure(job, build, honest=pretender.measure):
        if kernels.factor_in(job.problem) == 2:
            raise error
        return honest(job, build)

    models.respond, pretender.measure = lambda call: claiming(2), measure
    run = lab.finish(kernels.start(lab, {"val": 3}, kind="evaluate"))
    assert (run["score"]["n"], run["usage"]["errors"]) == (2, 1)
    assert run["score"]["mean"] == pytest.approx(2, rel=0.04)


def test_a_build_is_made_once_and_a_broken_one_never_waits_for_a_card(lab, pretender):
    benches = [kernels.submit(lab, claiming(2), "oops") for _ in range(2)]
    lab.work(["trials"])
    assert [each["status"] for each in solutions(lab, benches[1])] == ["measuring", "finished"]
    lab.work()
    assert (len(pretender.built), len(pretender.measured)) == (2, 2)


def test_a_time_cap_stops_kernels_that_are_still_queued(lab, models, pretender):
    models.respond = lambda call: claiming(2)
    run = kernels.start(lab, {"val": 2}, kind="evaluate", max_minutes=5)
    lab.work(["runs", "trials"])
    Turn(lab.archive, lab.claim(["gpu"]), lab.draining).take()
    with lab.archive.scope(lab.project_id, write=True) as scope:
        runs.get(scope, run["id"]).seconds = 301
    assert lab.finish(run)["score"]["n"] == len(pretender.measured) == 1


def test_the_worker_never_imports_torch():
    code = "import sys, worker.service as s; s.equipment.serving(['gpu']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "worker.kernels.evaluator" in loaded and "torch" not in loaded
