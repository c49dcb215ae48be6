"""What every harness must do."""

import json
import shutil
from pathlib import Path

import pytest

from skillratchet.outcome import Trace
from tests.harnesses import kit
from tests.support.model_server import Refusal

PROGRAMS = {"codex": ["codex"], "claude-code": ["claude"], "opencode": ["opencode", "rg"]}
BODY = "Count with the bundled script, and never by eye."
CUSTOM = """
import json, subprocess
SHELL = {"name": "shell", "parameters": {"type": "object", "properties": {"command": {}}}}

def run(task, skill, model):
    messages = [{"role": "system", "content": skill.description}]
    messages.append({"role": "user", "content": task.prompt})
    while True:
        reply = model.chat(messages, tools=[{"type": "function", "function": SHELL}])
        if not reply.get("tool_calls"):
            loaded = any(skill.body in message["content"] for message in messages)
            return {"output": reply["content"], "skill_loaded": loaded}
        call = reply["tool_calls"][0]
        said = subprocess.getoutput(json.loads(call["function"]["arguments"])["command"]) + "\\n"
        messages += [reply, {"role": "tool", "tool_call_id": call["id"], "content": said}]
"""
WORK = (
    "python3 .*/skills/counter/scripts/count.py > count.txt; ln -s notes.txt link; env; "
    "ls -R .*/skills/counter; cat count.txt"
)


@pytest.fixture
def harness(request, lab):
    if request.param == "custom":
        return kit.upload_harness(lab, CUSTOM)
    program, *helpers = PROGRAMS.get(request.param, [None])
    # One that npm did not install may be the developer's own.
    if program and "node_modules" not in Path(shutil.which(program) or "/").resolve().parts:
        pytest.skip(f"needs {program}")
    for helper in helpers:
        shutil.which(helper) or pytest.skip(f"needs {helper}")
    return {"name": request.param}


def for_each(*names):
    return pytest.mark.parametrize("harness", names, indirect=True)


@for_each("agent", "custom", *PROGRAMS)
def test_an_agent_finds_the_skill_and_runs_its_script_with_no_key_or_answer(lab, models, harness):
    lab.connect(models.url, "keyed", api_key="the-real-key")
    script = "print('lines:', len(open('notes.txt').readlines()))"
    files = {"scripts/count.py": script, "evals/evals.json": '[{"expected_output": "walrus"}]'}
    models.respond = kit.in_turn(
        lambda call: kit.load(call, "counter"), lambda call: kit.shell(call, WORK), "heron"
    )
    run = kit.evaluate(
        lab,
        {"input": "Count notes.txt.", "answers": ["walrus", "heron"], "files": ["in/notes.txt"]},
        files={"in/notes.txt": "a\nb\nc\n"},
        skill=kit.upload_skill(lab, files, description="Tallies the lines of notes.", body=BODY),
        harness=harness,
        target="keyed:target",
    )
    rollout = kit.only_rollout(lab, run)
    outcome, (first, *_, last) = rollout["outcome"], models.answered
    assert (outcome["failure"], outcome["output"], rollout["grade"]["hard"]) == (None, "heron", 1)
    assert "Tallies the lines of notes." in first.prompt
    assert BODY not in first.prompt
    assert BODY in last.prompt
    assert outcome["skill_loaded"] is True
    assert "lines: 3" in kit.results_of(last)[-1]
    assert (list(outcome["files"]), list(outcome["skipped_files"])) == (["count.txt"], ["link"])
    assert {call.key for call in models.answered} == {"the-real-key"}
    for secret in ("the-real-key", "walrus", "evals.json"):
        assert secret not in json.dumps(last.body)
    calls = lab.get(f"/runs/{run['id']}/calls")["items"]
    assert len(calls) == len(models.answered) == 3
    assert rollout["tokens"] == sum(
        call["reply"]["input_tokens"] + call["reply"]["output_tokens"] for call in calls
    )
    steps = Trace.model_validate(outcome["trace"]).steps
    assert [step.step_id for step in steps] == list(range(1, len(steps) + 1))
    assert [
        step.observation.results[0].source_call_id == step.tool_calls[0].tool_call_id
        for step in steps
        if step.tool_calls
    ] == [True, True]
    assert (steps[-1].source, steps[-1].message) == ("agent", "heron")


@for_each("chat", "agent", "custom")
def test_a_provider_fault_is_an_error_and_no_score(lab, models, harness):
    models.respond = lambda call: Refusal(500) if "unlucky" in call.prompt else "done"
    tasks = [{"id": word, "input": word, "expected": "done"} for word in ("plain", "unlucky")]
    run = kit.evaluate(lab, *tasks, harness=harness)
    assert (run["score"]["n"], run["score"]["mean"], run["usage"]["errors"]) == (1, 1, 1)
    assert kit.rollouts(lab, run)["unlucky"]["grade"] is None


@for_each("chat", "agent", "custom")
def test_an_overflowing_context_is_the_skills_failure(lab, models, harness):
    models.respond = lambda call: Refusal(400, "This model's maximum context length is 8 tokens.")
    rollout = kit.only_rollout(lab, kit.evaluate(lab, harness=harness))
    assert (rollout["error"], rollout["grade"]["hard"]) == (None, 0)
    assert "too long" in rollout["outcome"]["failure"]


@for_each("agent", "custom")
def test_an_agent_that_never_stops_fails_at_the_cap(lab, models, harness):
    models.respond = lambda call: kit.shell(call, "true")
    rollout = kit.only_rollout(lab, kit.evaluate(lab, harness=harness | {"max_turns": 2}))
    assert "after 2 turns" in rollout["grade"]["feedback"]
    assert len(models.answered) == 2


@for_each("agent", "custom")
def test_an_interrupted_rollout_pays_for_no_call_twice(lab, models, harness):
    def first(call):
        lab.draining.set()
        return kit.shell(call, "echo kept > a")

    models.respond = kit.in_turn(first, "done")
    run = kit.evaluate(lab, harness=harness)
    assert (run["status"], len(models.answered)) == ("running", 1)
    lab.draining.clear()
    assert list(kit.only_rollout(lab, lab.finish(run))["outcome"]["files"]) == ["a"]
    assert len(models.answered) == 2


@for_each("agent", "custom")
def test_its_own_slow_code_fails_a_rollout(lab, models, harness):
    models.respond = kit.in_turn(lambda call: kit.shell(call, "sleep 60"), "done")
    rollout = kit.only_rollout(lab, kit.evaluate(lab, harness=harness | {"max_seconds": 0.5}))
    assert "more than 0.5 seconds" in rollout["outcome"]["failure"]


@for_each("agent", "custom")
def test_with_no_sandbox_the_run_pauses_and_says_why(lab, models, harness, monkeypatch):
    monkeypatch.setattr("worker.sandbox.entry.problem_with", lambda backend: "not here")
    run = kit.evaluate(lab, harness=harness)
    assert (run["status"], models.answered) == ("paused", [])
    assert "No sandbox works here" in run["stop_reason"]
