"""One run in the real engine, with an archive of its own and without HTTP or Celery."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from skillratchet import submission
from skillratchet.archive import Archive, Scope, accounts, datasets, leases, skills
from skillratchet.archive.migrate import migrate
from skillratchet.archive.scope import Window
from skillratchet.config import Config
from skillratchet.datasets import Dataset, Task
from skillratchet.settings.run import RunSettings
from skillratchet.skills import Skill
from worker.engine.turns import Turn

EVERYTHING = Window(limit=10**6)

_migrating = threading.Lock()  # Alembic keeps its context in a module


@contextmanager
def ended_run(
    skill: Skill, tasks: Sequence[Task], settings: dict[str, Any], verdict: bool = False
) -> Iterator[tuple[Scope, str]]:
    """Gives the archive and the run's id. Without `verdict` the final test gets one task."""
    test = [task for task in tasks if task.split == "test"]
    kept = [task for task in tasks if task.split != "test"] + (test if verdict else test[:1])
    with TemporaryDirectory() as folder:
        archive = Archive(Config(home=Path(folder), database_url=None, broker_url=None))
        with _migrating:
            migrate(archive)
        with archive.session(write=True) as session:
            scope = accounts.default_project(session)
            request = RunSettings(
                skill=skills.upload(scope, skill).id,
                dataset=datasets.store(scope, "tasks", Dataset(kept)).id,
                **settings,
            )
            run_id = submission.submit(scope, request, "benchmark").id
            lease = leases.claim(session, ["runs"], 3600)
        assert lease
        Turn(archive, lease, threading.Event()).take()
        with archive.scope(scope.project_id) as scope:
            yield scope, run_id
        archive.engine.dispose()
