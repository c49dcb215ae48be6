from types import SimpleNamespace

import pytest

from skillratchet.cli import report
from skillratchet.skills import Skill, SkillFile, load_skill, to_zip
from tests.methods import harness
from tests.methods.world import Script
from tests.support import routing
from worker.harnesses import HARNESSES
from worker.harnesses.base import Harness


@pytest.fixture
def script(models, direct):
    models.respond = Script()
    return models.respond


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setitem(HARNESSES, "custom", Harness(harness.run_in_process))


def zipped(files):
    return to_zip(Skill({path: SkillFile(text.encode()) for path, text in files.items()}))


class Bench:
    """Small runs of one method, and what they leave."""

    def __init__(self, lab):
        self.lab = lab

    def start(self, skill=routing.SKILL, tasks=None, **settings):
        lab, tasks = self.lab, tasks or routing.tasks_csv(train=8, val=4, test=4)
        if isinstance(skill, dict):
            skill = zipped(skill)
        inputs = {
            "skill": lab.upload_skill(skill)["id"],
            "dataset": lab.upload_dataset(tasks)["id"],
        }
        self.run = lab.start(**inputs, **{"repeats": 1, "max_rollouts": 2000} | settings)
        return self.run

    def custom(self, files=None):
        folder = self.lab.upload_skill(zipped(harness.FOLDER | (files or {})))
        return {"name": "custom", "version": folder["version"]}

    def finish(self, **settings):
        return self.ended(self.start(**settings))

    def ended(self, run):
        self.run = self.lab.finish(run)
        assert self.run["status"] == "finished", self.run["stop_reason"]
        self.steps = self.lab.steps(self.run)
        return self.run

    def write(self, out):
        """What --out does."""
        lab = self.lab
        client = SimpleNamespace(request=lab.request, items=lambda path: lab.get(path)["items"])
        report.write(client, self.run, out)

    def version(self, version):
        return load_skill(
            "s.zip", self.lab.request("GET", f"/versions/{version}/skill.zip").content
        )

    @property
    def best(self):
        return self.version(self.run["best_version"])

    @property
    def edits(self):
        return [edit for step in self.steps for edit in step["edits"]]

    @property
    def fates(self):
        return [edit["fate"] for edit in self.edits]

    @property
    def decisions(self):
        return [decision for step in self.steps for decision in step["decisions"]]

    @property
    def outcomes(self):
        return [decision["outcome"] for decision in self.decisions]

    def outputs(self, stage):
        return [s["output"] for step in self.steps for s in step["stages"] if s["name"] == stage]


@pytest.fixture
def bench(lab, script):
    return Bench(lab)
