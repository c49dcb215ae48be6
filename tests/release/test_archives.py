"""Every release's archive opens whole."""

import gzip
import json

import pytest
from sqlalchemy import func, select

from skillratchet.archive.backup.reading import restore
from skillratchet.archive.keys import KeyCipher
from skillratchet.archive.tables import Table
from skillratchet.config import Config
from tests.methods.conftest import in_process, script
from tests.release import released
from tests.support import on_both_databases
from tests.support.lab import Lab

__all__ = ["in_process", "script"]

each_release = pytest.mark.parametrize("release", sorted(p.name for p in released.FOLDER.iterdir()))
# Worked out on each request, from the statistics, checks and wording of the present release.
NOT_STORED = {"headline", "smallest_gain", "findings"}


def open_release(archive, release):
    old = KeyCipher(Config(home=archive.config.home, secret_key=released.SECRET))
    with (released.FOLDER / release / "archive.jsonl.gz").open("rb") as file:
        return restore(archive, file, old).header


def as_its_owner(archive):
    lab = Lab(archive)
    lab.token = released.TOKEN
    return lab


def lost(old, new, where):
    """What an old answer said that a new one does not. It may say more."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - NOT_STORED:
            yield from lost(old[key], new.get(key), f"{where} {key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for position, pair in enumerate(zip(old, new, strict=True)):
            yield from lost(*pair, f"{where} {position}")
    elif new != (pytest.approx(old) if isinstance(old, float) else old):
        yield f"{where}: {old!r} became {new!r}"


@each_release
@on_both_databases
def test_it_has_every_row_and_gives_the_same_answers(archive, release):
    header = open_release(archive, release)
    with archive.session() as session:
        tables = Table.metadata.tables
        rows = {n: session.scalar(select(func.count()).select_from(tables[n])) for n in header.rows}
    assert rows == header.rows
    lab = as_its_owner(archive)
    answers = json.loads(
        gzip.decompress((released.FOLDER / release / "answers.json.gz").read_bytes())
    )
    assert not [
        loss
        for path, old in answers.items()
        for loss in lost(old, released.answer(lab, path), path)
    ]


@each_release
def test_its_unfinished_runs_go_on_to_a_verdict(archive, release, models, script, in_process):
    open_release(archive, release)
    lab = as_its_owner(archive)
    for each in lab.get("/connections")["items"]:
        if each["base_url"]:
            moved = {"base_url": models.url, "api_key": ""}
            body = {"name": each["name"], "provider": each["provider"]} | moved
            lab.request("PUT", f"/connections/{each['id']}", json=body).raise_for_status()
    moves = {"paused": "resume", "awaiting_approval": "approve"}
    unfinished = [run for run in lab.get("/runs")["items"] if run["status"] in moves]
    for run in unfinished:
        lab.post(f"/runs/{run['id']}/{moves[run['status']]}")
    lab.work()
    ended = [lab.run(run) for run in unfinished]
    assert len(ended) > 5
    assert [run["stop_reason"] for run in ended if not run["verdict"]] == []
