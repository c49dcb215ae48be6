"""The whole product in the test's own process, with the test in the place of the queue."""

import threading

from fastapi.testclient import TestClient

from app.main import create_app
from skillratchet.archive import accounts, leases
from tests.support.api import Api
from worker.engine.turns import Turn


class Lab(Api):
    def __init__(self, archive, app=None):
        self.archive = archive
        self.draining = threading.Event()
        with archive.session(write=True) as session:
            scope = accounts.default_project(session)
            self.project_id, token = scope.project_id, accounts.create_token(scope, "tester")
        super().__init__(TestClient(app or create_app(archive), base_url="http://127.0.0.1"), token)

    def claim(self, queues=leases.QUEUES, seconds=60):
        with self.archive.session(write=True) as session:
            return leases.claim(session, queues, seconds)

    def work(self, queues=leases.QUEUES):
        """Be a worker with one slot until nothing is due. Returns the number of turns."""
        turns = 0
        while not self.draining.is_set() and (lease := self.claim(queues)):
            Turn(self.archive, lease, self.draining).take()
            turns += 1
        return turns

    def finish(self, run=None, **settings):
        """Start a run, or take this one, and work until it ends or pauses."""
        run = run or self.start(**settings)
        self.work()
        return self.run(run)
