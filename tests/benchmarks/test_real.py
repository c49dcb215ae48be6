"""The real-model benchmark, against a scripted server."""

import json
import random
import re

import pytest

from benchmarks.real import calls, problems, report
from benchmarks.real.__main__ import main
from tests.support import routing

INTENTS = problems.TRANSFERS
NO_IDEAS = {"edits": [], "inputs": []}


@pytest.fixture
def data(tmp_path):
    folder = tmp_path / "banking77/banking_data"
    folder.mkdir(parents=True)
    for split in ("train", "test"):
        rows = [f"Message {split}-{n} is about x{n % 10}.,{INTENTS[n % 10]}" for n in range(400)]
        (folder / f"{split}.csv").write_text("\n".join(["text,category", *rows]))
    return tmp_path


def respond(call):
    """The target knows a topic once some line of the skill, or the next, gives its answer."""
    if call.model == "optimizer":
        return routing.optimizer(call) if "topic" in call.fields else json.dumps(NO_IDEAS)
    topic = routing.MESSAGE.search(call.last)[3]
    stated = re.search(rf"(?s)\b{topic}\b.*?({'|'.join(INTENTS)})", call.system)
    return json.dumps({next(iter(call.fields)): stated[1] if stated else INTENTS[0]})


def test_every_method_runs_within_its_budget_and_a_second_run_pays_nothing(
    data, models, monkeypatch, capsys
):
    monkeypatch.setattr(problems, "SIZES", {"train": 40, "val": 10, "test": 10})
    models.respond, results = respond, data / "results"
    command = f"{data} --results {results} --base-url {models.url} --tasks transfers --seeds 1"
    roles = "--target openai-compatible:target --optimizer openai-compatible:optimizer"
    main(arguments := f"{command} {roles} --rollouts 120".split())
    tables, paid = capsys.readouterr().out, len(models.answered)

    found = {p.name.split("-")[0]: json.loads(p.read_text()) for p in results.glob("*.json")}
    passed = {method: sum(run["scores"]) for method, run in found.items()}
    misled = ("GEPA", "GEPA tuned", "skillopt")  # by an optimizer that only names topics
    assert passed.pop("ratchet") >= 8
    assert passed == {"seed": 1, "paste": 10} | dict.fromkeys(misled, 1)
    assert 0 < found["ratchet"]["rollouts"] <= 60 and 120 <= found["GEPA"]["rollouts"] <= 136
    assert not any("Message test-" in call.prompt for call in models.calls_to("optimizer"))
    constraints = {
        json.dumps({name: value for name, value in call.body.items() if name != "messages"})
        for call in models.calls_to("target")
    }
    assert len(constraints) == 1

    for path in results.glob("*.json"):  # as if it had been killed before any run ended
        path.unlink()
    with (results / "calls.jsonl").open("a") as log:
        log.write('["cut sh')
    main(arguments)
    assert (capsys.readouterr().out, len(models.answered)) == (tables, paid)


def test_a_hosted_model_takes_its_address_and_key_from_the_environment(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1/")
    monkeypatch.setenv("OPENAI_API_KEY", "own key")
    hosted, local = (calls.endpoint_of(model, None) for model in ("openai:a", "local:b/c"))
    assert (hosted.base_url, hosted.api_key) == ("http://127.0.0.1:1/v1", "own key")
    assert (local.base_url, local.api_key) == (None, None)


def test_another_address_in_the_environment_is_another_model(data, models, monkeypatch):
    monkeypatch.setattr(problems, "SIZES", {"train": 10, "val": 10, "test": 10})
    monkeypatch.setenv("OPENAI_API_KEY", "own key")
    command = f"{data} --results {data / 'results'} --tasks transfers --seeds 1 --methods seed"
    models.respond = respond
    for path in ("/v1", "/v2"):
        monkeypatch.setenv("OPENAI_BASE_URL", models.url.replace("/v1", path))
        main(f"{command} --target openai:target".split())
    assert len(models.answered) == 20


@pytest.mark.parametrize("name", ["transfers", "dates"])
def test_no_task_is_in_two_splits_or_in_two_seeds_tests(data, name):
    seeds = [problems.REPORTED[name](data, seed) for seed in (1, 2, 3)]
    for problem in seeds:
        assert len({task.key for task in problem.tasks}) == sum(problems.SIZES.values())
    assert len({task.key for problem in seeds for task in problem.split("test")}) >= 299


def test_calls_that_overlap_share_the_wall_time(monkeypatch):
    monkeypatch.setattr(calls, "monotonic", iter([0, 10, 12, 16, 17]).__next__)
    clock = calls.SharedClock()
    first, second = clock.read(+1), clock.read(+1)
    assert (clock.read(-1) - first, clock.read(-1) - second) == (4, 3)


def test_the_interval_over_tasks_holds_the_truth_19_times_in_20():
    draw, held = random.Random(0), 0
    for _ in range(1000):
        runs = [[draw.gauss(truth, 5) for _ in range(3)] for truth in (30, 50, 70)]
        mean, reach = report.mean_over_tasks(runs)
        held += abs(mean - 50) <= reach
    assert 930 <= held <= 970
