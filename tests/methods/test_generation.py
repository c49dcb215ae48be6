"""Tasks that a model writes: no run sees them unreviewed, and no verdict hides their origin."""

import json
from itertools import count

import pytest

from skillratchet.cli.generate import write_for_review
from skillratchet.datasets import read_dataset
from skillratchet.errors import BadInputError
from tests.methods.conftest import zipped
from tests.support import routing
from tests.support.browser import logged_in


@pytest.fixture
def generate(lab, models, script):
    numbers, topics = count(), list(routing.QUEUES.items())

    def task(number):
        topic, queue = topics[number % 4]
        return {"input": f"Message new-{number} is about {topic}.\n<x-evil>", "expected": queue}

    def write(call):
        unusable = [task(0), {"input": "It has no answer."}]
        return json.dumps({"tasks": [*(task(next(numbers)) for _ in range(8)), *unusable]})

    models.respond = lambda call: (write if call.model == "writer" else script)(call)

    def generate(count=20):
        skill = lab.upload_skill(zipped({"SKILL.md": routing.SKILL, "evals/a.md": "held out"}))
        asked = {"skill": skill["id"], "model": "lab:writer", "count": count}
        return f"/generations/{lab.post('/generations', json=asked)['id']}"

    return generate


def test_only_a_review_of_each_task_makes_a_dataset_and_its_verdicts_say_so(lab, models, generate):
    path, visitor = generate(), logged_in(lab)
    assert not models.answered
    assert lab.request("POST", f"{path}/review", json={"tasks": []}).status_code == 409
    lab.work()
    tasks, page = lab.get(path)["tasks"], f"/p/{lab.project_id}{path}"
    assert len({task["input"] for task in tasks}) == 20 and lab.get("/datasets")["total"] == 0
    assert not any("held out" in call.prompt for call in models.answered)
    assert "<x-evil" not in visitor.read(page)
    some = {"tasks": [{"review": "keep"}]}
    assert lab.request("POST", f"{path}/review", json=some).status_code == 422

    fields = {
        f"{number}.{name}": text.replace("\n", "\r\n")
        for number, task in enumerate(tasks, 1)
        for name, text in (task | {"review": "keep"}).items()
    }
    assert visitor.post(f"{page}/review", data=fields | {"3.review": ""}).status_code == 422
    shown = visitor.submit(f"{page}/review", **fields | {"1.review": "drop", "2.expected": "cedar"})
    assert "kept 18, corrected 1 and dropped 1" in shown.text
    dataset = lab.get(path)["dataset_id"]
    stored = lab.get(f"/datasets/{dataset}/tasks")["items"]
    assert (len(stored), stored[0]["expected"]) == (19, "cedar")

    run = lab.finish(dataset=dataset, repeats=1, max_rollouts=10)
    assert run["model_labelled"] and "model-labelled" in run["headline"]
    for each in ("datasets", "runs", f"runs/{run['id']}/report.html"):
        assert "model-labelled" in visitor.read(f"/p/{lab.project_id}/{each}")


def test_a_worker_that_stops_loses_no_batch(lab, models, generate):
    path, respond = generate(), models.respond
    models.respond = lambda call: lab.draining.set() or respond(call)
    lab.work()
    assert len(lab.get(path)["tasks"]) == 8
    models.respond = respond
    lab.draining.clear()
    lab.work()
    assert (len(lab.get(path)["tasks"]), len(models.answered)) == (20, 3)


def test_a_model_that_writes_nothing_usable_is_not_asked_for_ever(lab, models, generate):
    path, models.respond = generate(5), lambda call: "Here are some ideas."
    lab.work()
    found = lab.get(path)
    assert (found["status"], len(models.answered)) == ("failed", 4)
    assert "unusable" in found["error"]
    logged_in(lab).submit(f"/p/{lab.project_id}{path}/discard")
    assert lab.get("/generations")["total"] == 0


def test_the_command_lines_file_is_refused_until_each_task_is_reviewed(tmp_path):
    tasks = [{"input": f"Is {n}: odd?\n# Say.", "expected": "no", "rubric": ""} for n in range(3)]
    write_for_review({"model": "lab:writer", "tasks": tasks}, file := tmp_path / "tasks.yaml")
    file.write_text(file.read_text().replace("pending", "Keep", 2))
    with pytest.raises(BadInputError, match="still to review: 1"):
        read_dataset(file)
    file.write_text(file.read_text().replace("pending", "drop"))
    assert [task.prompt for task in read_dataset(file).tasks] == [t["input"] for t in tasks[:2]]
