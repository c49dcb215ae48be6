"""Workers die and freeze, and the archive goes away or fills its disk."""

import errno
import sqlite3
import tempfile
from contextlib import contextmanager

import pytest
from sqlalchemy import event, text

from skillratchet import disk
from skillratchet.archive import Archive, ArchiveError, ArchiveUnavailableError, leases, stalls
from tests.engine.conftest import evaluation
from tests.support import routing
from tests.support.api import wait_until
from worker import reserve
from worker.engine import phases
from worker.engine.turns import MOST_ATTEMPTS, Turn

AWAY = ArchiveUnavailableError("COMMIT", None, sqlite3.OperationalError("The server is away."))


class Killed(BaseException):
    """Passes every handler, so that nothing is recorded."""


def expire_leases(lab):
    with lab.archive.session(write=True) as session:
        for table in ("runs", "trials"):
            session.execute(text(f"UPDATE {table} SET lease_until = 0"))


def die_at_once(lab, times, queues=leases.QUEUES):
    for _ in range(times):
        assert lab.claim(queues, seconds=-1)


def test_a_step_that_keeps_killing_its_worker_fails_the_run(lab):
    run = lab.start()
    die_at_once(lab, MOST_ATTEMPTS)
    run = lab.finish(run)
    assert run["status"] == "failed"
    assert "worker died 5 times in a row on the pilot" in run["stop_reason"]


def test_a_trial_that_keeps_killing_its_worker_fails_the_run(lab, queued_harness):
    run = evaluation(lab, tasks=2)
    lab.work(["runs"])
    die_at_once(lab, MOST_ATTEMPTS, ["trials"])
    run = lab.finish(run)
    assert run["status"] == "failed"
    assert "worker died" in run["stop_reason"]


def test_crashes_do_not_add_up_while_a_long_step_gets_further(lab, monkeypatch):
    run, obtain = evaluation(lab, tasks=MOST_ATTEMPTS + 2), phases.Runner.obtain

    async def die_after_one(*arguments):
        await obtain(*arguments)
        raise Killed

    monkeypatch.setattr(phases.Runner, "obtain", die_after_one)
    for _ in range(MOST_ATTEMPTS + 2):
        with pytest.raises(Killed):
            lab.work()
        expire_leases(lab)
    assert lab.finish(run)["score"]["n"] == MOST_ATTEMPTS + 2


@pytest.mark.parametrize("deadly", [0, 1])
def test_a_deadly_step_takes_no_other_run_along(lab, deadly):
    runs = [evaluation(lab, tasks=1, seed=seed) for seed in range(2)]
    while True:
        held = []
        with lab.archive.session(write=True) as session:
            while lease := leases.claim(session, ["runs"], 60, beside=held):
                held.append(lease)
        if not held:
            break
        if any(one.id == runs[deadly]["id"] and one.attempts <= MOST_ATTEMPTS for one in held):
            expire_leases(lab)
            continue
        for lease in held:
            Turn(lab.archive, lease, lab.draining).take()
    statuses = [lab.run(run)["status"] for run in runs]
    assert (statuses[deadly], statuses[1 - deadly]) == ("failed", "finished")


@pytest.mark.parametrize("archive", ["postgresql"], indirect=True)
def test_a_worker_frozen_inside_a_transaction_does_not_keep_its_run(lab):
    run, lease = lab.start(), lab.claim(seconds=-1)
    frozen = Archive(lab.archive.config.model_copy(update={"lease_seconds": 0.2}))
    stalls.end_stalled_writes(frozen)
    with pytest.raises(ArchiveError), frozen.session(write=True) as session:
        leases.renew(session, lease, 60)
        assert wait_until(lab.claim, 10).id == run["id"]
    frozen.engine.dispose()


def fail_commits(lab, monkeypatch, times, *, after_effect=False):
    """The next writes that hold a paid call end in an error."""
    session_of, left = lab.archive.session, iter(range(times))

    @contextmanager
    def session(**options):
        count = text("SELECT count(*) FROM calls")
        with session_of(**options) as opened:
            before = opened.scalar(count)
            yield opened
            fails = opened.scalar(count) > before and next(left, None) is not None
            if fails and not after_effect:
                raise AWAY
        if fails:
            raise AWAY

    monkeypatch.setattr(lab.archive, "session", session)


@pytest.mark.parametrize("after_effect", [False, True])
def test_a_reply_that_meets_an_outage_is_kept_and_counted_once(
    lab, models, monkeypatch, after_effect
):
    run = evaluation(lab)
    fail_commits(lab, monkeypatch, 1 if after_effect else 2, after_effect=after_effect)
    assert lab.finish(run)["status"] == "running"
    expire_leases(lab)
    usage = lab.finish(run)["usage"]
    assert (usage["rollouts"], usage["roles"]["target"]["calls"], len(models.answered)) == (4, 4, 4)


def test_an_archive_that_keeps_refusing_a_step_pauses_the_run_with_its_words(lab, monkeypatch):
    async def advance(_):
        raise AWAY

    run = evaluation(lab)
    monkeypatch.setattr(phases, "advance", advance)
    for _ in range(MOST_ATTEMPTS):
        lab.work()
        expire_leases(lab)
    assert lab.run(run)["status"] == "paused"
    assert "The server is away." in lab.run(run)["stop_reason"]


@contextmanager
def no_new_pages(archive):
    """SQLite then fails as it does on a full disk."""

    def limit(connection, _):
        connection.execute("PRAGMA max_page_count = 1")

    event.listen(archive.engine, "connect", limit)
    archive.engine.dispose()
    yield
    event.remove(archive.engine, "connect", limit)
    archive.engine.dispose()


def test_a_full_archive_pauses_the_run_and_refuses_uploads_until_there_is_room(lab):
    run, large = evaluation(lab, tasks=12), routing.tasks_csv(train=500)
    lab.archive.config.lease_seconds = 1
    with no_new_pages(lab.archive):
        assert "disk that holds the archive is full" in lab.finish(run)["stop_reason"]
        refused = lab.request("POST", "/datasets", files={"file": ("large.csv", large)})
    assert (refused.status_code, lab.get("/datasets")["total"]) == (507, 1)
    assert "disk is full" in refused.json()["detail"]
    lab.archive.config.lease_seconds = 15
    assert lab.finish(lab.post(f"/runs/{run['id']}/resume"))["score"]["n"] == 12


def test_an_upload_with_no_room_to_arrive_is_not_called_malformed(lab, monkeypatch):
    def rollover(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile.SpooledTemporaryFile, "rollover", rollover)
    refused = lab.request("POST", "/datasets", files={"file": ("large.csv", b"a" * 2**21)})
    assert refused.status_code == 507


def test_the_reserve_is_spent_on_pausing_and_comes_back_with_the_room(lab, monkeypatch):
    run, file = lab.start(), lab.archive.config.file("archive.db-reserve")
    for free, kept, status in [
        (2**30, True, "queued"),
        (0, False, "paused"),
        (2**30, True, "paused"),
    ]:
        monkeypatch.setattr(disk, "free_bytes", lambda _, free=free: free)
        reserve.tend(lab.archive)
        assert (file.exists(), lab.run(run)["status"]) == (kept, status)


def test_a_rollout_on_a_full_scratch_disk_is_no_wrong_answer(
    lab, models, monkeypatch, queued_harness
):
    run = evaluation(lab, tasks=2)
    with monkeypatch.context() as patch:
        patch.setattr(disk, "free_bytes", lambda _: 0 if models.answered else 2**30)
        paused = lab.finish(run)
    assert (paused["status"], paused["usage"]["rollouts"]) == ("paused", 0)
    assert "is full" in paused["stop_reason"]
    assert lab.finish(lab.post(f"/runs/{run['id']}/resume"))["score"]["n"] == 2
    assert len(models.answered) == 2
