"""The REST API as a test uses it, over a real socket or in process."""

import time

from tests.support import routing


class Api:
    def __init__(self, http, token):
        self.http, self.token = http, token

    def request(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"} | options.pop("headers", {})
        return self.http.request(method, f"/api/v1{path}", headers=headers, **options)

    def get(self, path, **parameters):
        return _json(self.request("GET", path, params=parameters))

    def post(self, path, **options):
        return _json(self.request("POST", path, **options))

    def connect(self, url, name="lab", **settings):
        body = {"name": name, "provider": "openai-compatible", "base_url": url}
        return self.post("/connections", json=body | settings)

    def upload_skill(self, content=routing.SKILL, filename="SKILL.md"):
        return self.post("/skills", files={"file": (filename, content)})

    def upload_dataset(self, content=None, filename="tasks.csv"):
        return self.post("/datasets", files={"file": (filename, content or routing.tasks_csv())})

    def run_request(self, **settings):
        """The routing world on the connection `lab`, but for what the settings name."""
        skill = settings.pop("skill", None) or self.upload_skill()["id"]
        dataset = settings.pop("dataset", None) or self.upload_dataset()["id"]
        models = {"target": "lab:target", "optimizer": "lab:optimizer"}
        return {"skill": skill, "dataset": dataset} | models | settings

    def start(self, **settings):
        return self.post("/runs", json=self.run_request(**settings))

    def run(self, run):
        return self.get(f"/runs/{run['id']}")

    def steps(self, run):
        return self.get(f"/runs/{run['id']}/steps")["items"]

    def edits(self, run):
        return [edit for step in self.steps(run) for edit in step["edits"]]

    def wait(self, run, seconds=120):
        wait_until(lambda: self.run(run)["status"] not in ("queued", "running"), seconds)
        return self.run(run)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return result


def _json(response):
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json()
