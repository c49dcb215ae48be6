import pytest

from tests.infinity.world import World, skill_of, tasks_of

SMALL = {"max_candidates": 1, "repeats": 1, "inner_candidates": 1, "inner_repeats": 1}


@pytest.fixture
def world(models):
    models.respond = World()
    return models.respond


class Loops:
    def __init__(self, lab):
        self.lab = lab

    def inner(self, domain="billing", data=None, tasks=None, infinity=None, **settings):
        lab = self.lab
        inputs = {
            "skill": lab.upload_skill(skill_of(domain))["id"],
            "dataset": lab.upload_dataset(tasks or tasks_of(data or domain))["id"],
        }
        options = {"method": "infinity", "infinity": SMALL | (infinity or {}), "repeats": 1}
        return lab.start(**inputs, **options | settings)

    def optimization_set(self, **domains):
        """From runs that have only been submitted, which is enough to name their problems."""
        past = [
            {"run": self.inner(domain, f"{domain} {split}")["id"], "split": split}
            for split, names in domains.items()
            for domain in names.split()
        ]
        for each in past:
            self.lab.post(f"/runs/{each['run']}/cancel")
        return self.lab.post("/optimization-sets", json={"runs": past})

    def outer(self, body=None, infinity=None, **settings):
        body = body or self.optimization_set(train="billing", val="legal", test="travel")
        return self.lab.start(**body, infinity=SMALL | (infinity or {}), **settings)

    def tree(self, run):
        return self.lab.get(f"/runs/{run['id']}/tree")

    def inner_runs(self, run):
        return [row["run"] for row in self.lab.get(f"/runs/{run['id']}/inner-runs")["items"]]


@pytest.fixture
def loops(lab, world):
    return Loops(lab)
