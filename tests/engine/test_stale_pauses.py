"""What went wrong before a person resumed a run does not pause it again."""

import errno

import pytest

from skillratchet import disk
from tests.engine.conftest import evaluation
from tests.infinity.conftest import Loops
from tests.infinity.world import World
from tests.support import on_both_databases
from tests.support.model_server import Refusal
from worker import reserve
from worker.engine import phases

BAD_KEY = Refusal(401, "Bad key.")


def steer(lab, run, *moves):
    for move in moves:
        lab.post(f"/runs/{run['id']}/{move}")


def refuse_once(lab, models, run, *moves):
    """The refusal is still on its way while a person makes these moves."""
    mended = models.respond

    def respond(_):
        models.respond = mended
        steer(lab, run, *moves)
        return BAD_KEY

    models.respond = respond


@on_both_databases
def test_a_disk_that_was_full_before_the_resume(lab, monkeypatch):
    run, advance = evaluation(lab), phases.advance

    async def find_no_room(_):
        monkeypatch.setattr(phases, "advance", advance)
        steer(lab, run, "pause", "resume")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(phases, "advance", find_no_room)
    assert lab.finish(run)["status"] == "finished"


def test_a_full_disk_that_the_sweeper_saw_before_it_had_the_lock(lab, monkeypatch):
    run, free = evaluation(lab), iter([0, 2**30])
    monkeypatch.setattr(disk, "free_bytes", lambda _: next(free))
    reserve.tend(lab.archive)
    assert lab.run(run)["status"] == "queued"


@on_both_databases
@pytest.mark.parametrize("moves", [("pause", "resume"), ("pause",)])
def test_a_trials_refusal_whether_it_is_stored_after_the_resume_or_before(
    lab, models, queued_harness, moves
):
    run = evaluation(lab)
    refuse_once(lab, models, run, *moves)
    if lab.finish(run)["status"] == "paused" and "resume" not in moves:
        steer(lab, run, "resume")
    done = lab.finish(run)
    assert (done["status"], len(models.calls_to("target"))) == ("finished", 4)


def test_an_inner_runs_refusal(lab, models):
    models.respond = World()
    run = Loops(lab).outer(concurrency=1)
    refuse_once(lab, models, run, "pause", "resume")
    assert lab.finish(run)["status"] == "finished"


@pytest.mark.parametrize("queued", [False, True])
def test_a_cause_that_lasts_pauses_the_run_again(lab, models, request, queued):
    if queued:
        request.getfixturevalue("queued_harness")
    run, models.respond = evaluation(lab), lambda _: BAD_KEY
    refuse_once(lab, models, run, "pause", "resume")
    paused = lab.finish(run)
    assert (paused["status"], "Bad key." in paused["stop_reason"]) == ("paused", True)
