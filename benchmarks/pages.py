"""Time every page on PostgreSQL, with 1,000 runs and a million rollouts.

    python -m benchmarks.pages

One real run is copied. The newest has 20,000 rollouts and the others share the rest.
"""

import argparse
import gc
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory
from time import perf_counter

from sqlalchemy import event, text

from skillratchet.archive import Archive
from skillratchet.archive.migrate import migrate
from skillratchet.archive.tables import Table
from skillratchet.config import Config
from tests.support import routing, servers
from tests.support.browser import logged_in
from tests.support.lab import Lab
from tests.support.model_server import ModelServer

RUNS, ROLLOUTS, LARGEST = 1000, 1_000_000, 20_000


def copy_rows(session, table, where, series, **changed):
    columns = [f'"{column.name}"' for column in Table.metadata.tables[table].columns]
    values = [changed.get(column.strip('"'), column) for column in columns]
    rows = f"SELECT {', '.join(values)} FROM {table}, {series} WHERE {where}"
    session.execute(text(f"INSERT INTO {table} ({', '.join(columns)}) {rows}"))


def fill(lab):
    run = lab.finish()
    id, each = run["id"], (ROLLOUTS - LARGEST) // (RUNS - 1)
    large = lab.upload_dataset(routing.tasks_csv(LARGEST // 4, LARGEST // 4, LARGEST // 4))["id"]
    copies = f"generate_series(1, {RUNS - 1}) AS n"
    split = "(ARRAY['train', 'val', 'test', 'test'])[k / 2 % 4 + 1]"
    sample = {
        "rollout_key": "md5(n || '-' || k) || md5(k || '-' || n)",
        "split": split,
        "task_id": f"{split} || '-' || (k / 8 * 2 + k / 2 % 2) % {LARGEST // 4}",
        "version": f"(ARRAY['{run['seed_version']}', '{run['best_version']}'])[k % 2 + 1]",
        "hard": "(random() < 0.6)::int",
    }
    one = f"rollout_key = (SELECT min(rollout_key) FROM samples WHERE run_id = '{id}')"
    with lab.archive.session(write=True) as session:
        session.execute(text(f"UPDATE runs SET dataset_id = '{large}'"))
        earlier = "created_at - n * interval '1 hour'"
        copy_rows(session, "runs", "true", copies, id="'r' || n", created_at=earlier)
        for table in ("steps", "spend"):
            copy_rows(session, table, "true", copies, run_id="'r' || n")
        series = f"{copies}, generate_series(0, {each}) AS k"
        copy_rows(session, "samples", one, series, run_id="'r' || n", **sample)
        series = f"generate_series(0, 0) AS n, generate_series(0, {LARGEST}) AS k"
        copy_rows(session, "samples", one, series, **sample)
        session.execute(text("ANALYZE"))
    return run, large


def addresses(run, dataset):
    page, skill = f"/runs/{run['id']}", f"/skills/{run['settings']['skill']}"
    return [
        *("/runs", "/runs?q=router&verdict=improved&offset=900", "/runs/new"),
        *(page, f"{page}/steps/1", f"{page}/trace?task=val-1"),
        *("/runs/r5/tasks?changed=1", f"{page}/tasks?split=test&changed=1"),
        "/runs/compare?run=r1&run=r2&run=r3",
        *("/skills", skill, f"{skill}/release?version={run['best_version']}"),
        *("/datasets", f"/datasets/{dataset}", "/connections", "/workers", "/team", "/activity"),
    ]


def measure(lab, paths, times):
    visitor, queries = logged_in(lab), []
    event.listen(lab.archive.engine, "before_cursor_execute", lambda *_: queries.append(1))
    gc.freeze()  # as the web process does
    print("median ms  p95 ms  queries  page")
    for path in paths:
        taken = []
        for _ in range(times + 1):
            queries.clear()
            began = perf_counter()
            visitor.read(f"/p/{lab.project_id}{path}")
            taken.append(1000 * (perf_counter() - began))
        cuts = quantiles(taken[1:], n=20, method="inclusive")  # the first compiles the template
        print(f"{cuts[9]:9.0f} {cuts[18]:7.0f} {len(queries):8}  {path[:60]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=20)
    times = parser.parse_args().times
    with TemporaryDirectory() as home, servers.postgresql() as new_database:
        archive = Archive(Config(home=Path(home), database_url=new_database()))
        migrate(archive)
        lab = Lab(archive)
        with lab.http, ModelServer(routing.respond) as models:
            lab.connect(models.url)
            measure(lab, addresses(*fill(lab)), times)


if __name__ == "__main__":
    main()
