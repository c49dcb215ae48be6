"""Export a million rollouts from SQLite, import them into PostgreSQL, and delete their run.

    python -m benchmarks.backup [--rollouts N]

One real rollout is copied, with its grade and a kilobyte of random text.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

from sqlalchemy import text

from benchmarks.pages import copy_rows
from skillratchet.archive import Archive
from skillratchet.archive.migrate import migrate
from skillratchet.config import Config
from tests.support import routing, servers
from tests.support.lab import Lab
from tests.support.model_server import ModelServer
from tests.support.service import Machine


def fill(lab, count):
    one = lab.upload_dataset("input,expected,split\nMessage val-0 is about refunds.,amber,val\n")
    run = lab.finish(kind="evaluate", dataset=one["id"], repeats=1)
    series = (
        f"(WITH RECURSIVE s(n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM s WHERE n < {count}) "
        "SELECT n, printf('%064d', n) AS name FROM s)"
    )
    longer = "json_set(outcome, '$.output', hex(randomblob(512)))"
    with lab.archive.session(write=True) as session:
        copy_rows(session, "rollouts", "true", series, key="name", outcome=longer)
        copy_rows(session, "samples", "true", series, rollout_key="name", grade_key="name")
    lab.archive.shrink()
    return run


def measure(machine, *arguments):
    """Linux's own count of the peak, since `wait4` would include what we held at the fork."""
    began, peak = perf_counter(), 0
    process = machine.start(*arguments)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
        peak = int(status.split()[0]) if status else peak
        sleep(0.1)
    assert ended[1] == 0
    processor = ended[2].ru_utime + ended[2].ru_stime
    print(
        f"{arguments[0]}: {perf_counter() - began:.0f} s, {processor:.0f} s of processor time, "
        f"{peak / 1024:.0f} MiB at most"
    )


def megabytes(path):
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rollouts", type=int, default=1_000_000)
    count = parser.parse_args().rollouts
    with (
        TemporaryDirectory() as name,
        servers.postgresql() as new_database,
        ModelServer(routing.respond) as models,
    ):
        folder, url = Path(name), new_database()
        migrate(archive := Archive(Config(home=folder / "home", database_url=None)))
        (lab := Lab(archive)).connect(models.url)
        run, database, file = fill(lab, count), folder / "home/archive.db", folder / "backup.gz"
        measure(Machine(folder), "export", file)
        print(f"archive: {megabytes(database)}, export: {megabytes(file)}")
        measure(Machine(folder, home=folder / "team", database_url=url), "import", file)
        with Archive(Config(home=folder / "team", database_url=url)).session() as session:
            assert session.scalar(text("SELECT count(*) FROM rollouts")) == count
        began = perf_counter()
        lab.request("DELETE", f"/runs/{run['id']}").raise_for_status()
        print(f"delete: {perf_counter() - began:.0f} s, leaving {megabytes(database)}")


if __name__ == "__main__":
    main()
