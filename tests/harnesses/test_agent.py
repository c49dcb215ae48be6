"""Our own agent and the chat harness, beyond the contract."""

import json
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harnesses import kit
from tests.support import on_both_databases
from tests.support.model_server import tool_call
from worker.sandbox import entry

PICTURE = b"\x89PNG\r\n\x1a\n\0\0"


def test_a_bad_tool_call_is_explained_and_the_agent_goes_on(lab, models):
    models.respond = kit.in_turn(
        tool_call("browse"),
        tool_call("shell"),
        tool_call("read_file", path="/etc/hostname"),
        tool_call("write_file", path="deep/a.txt", content="one\ntwo\n"),
        tool_call("search", pattern="t.o"),
        tool_call("read_file", path="deep/a.txt", first_line=2),
        tool_call("shell", command="echo begun; exit 3"),
        "done",
    )
    run = kit.evaluate(lab, harness="agent")
    outcome = kit.only_rollout(lab, run)["outcome"]
    unknown, invalid, outside, _, found, read, crashed = kit.results_of(models.answered[-1])
    assert "no such tool" in unknown
    assert "command: Field required" in invalid
    assert "outside the workspace" in outside
    assert (found, read) == ("./deep/a.txt:2:two", "two\n")
    assert crashed == "begun\n[The command exited with 3.]"
    assert (outcome["output"], outcome["skill_loaded"]) == ("done", False)


def test_one_slow_command_does_not_end_the_rollout(lab, models):
    models.respond = kit.in_turn(tool_call("shell", command="sleep 60"), "done")
    run = kit.evaluate(lab, harness={"name": "agent", "command_seconds": 0.2})
    assert (run["score"]["mean"], models.answered[-1].last) == (1, "[The command ran out of time.]")


@pytest.mark.parametrize(("second", "hard"), [("counter", 1), ("missing", 0)])
def test_a_skill_that_is_loaded_after_another_counts(lab, models, second, hard):
    other = kit.upload_skill(lab, name="other", description="Something else.")
    models.respond = kit.in_turn(
        lambda call: kit.load(call, "other"), lambda call: kit.load(call, second), "done"
    )
    task = {"query": "Count.", "should_trigger": True}
    run = kit.evaluate(lab, task, harness={"other_skills": [other["version"]]})
    assert kit.only_rollout(lab, run)["grade"]["hard"] == hard
    assert "- other: Something else." in models.answered[0].system
    assert len(models.answered) == 3 - hard  # nothing is paid for after the load


@on_both_databases
def test_a_rollout_that_breaks_off_is_no_correct_non_trigger(lab, models):
    models.respond = lambda call: {"content": "I", "finish_reason": "length"}
    run = kit.evaluate(lab, {"query": "Hello.", "should_trigger": False})
    assert kit.only_rollout(lab, run)["grade"]["hard"] == 0
    assert [row["precision"] for row in lab.get(f"/runs/{run['id']}/triggers")] == [0]


def test_the_agent_needs_no_namespaces(lab, models, monkeypatch):
    monkeypatch.setattr(entry, "BACKENDS", [b for b in entry.BACKENDS if not b.has_namespaces])
    if all(map(entry.problem_with, entry.BACKENDS)):
        pytest.skip("needs Landlock")
    models.respond = kit.in_turn(tool_call("shell", command="mv a.txt b.txt"), "done")
    task = {"input": "q", "files": "a.txt", "assertions": {"type": "script_check", "value": "c.sh"}}
    run = kit.evaluate(lab, task, files={"a.txt": "a", "c.sh": "test -s b.txt -a ! -e a.txt"})
    assert run["score"]["mean"] == 1


def test_an_agent_that_works_on_without_the_skill_is_a_non_trigger(lab, models):
    models.respond = lambda call: tool_call("write_file", path="a", content="")
    run = kit.evaluate(lab, {"query": "Hello.", "should_trigger": False})
    assert (run["score"]["mean"], len(models.answered)) == (1, 5)


def test_tasks_that_differ_only_in_their_files_are_two_rollouts(lab, models):
    models.respond = kit.in_turn(
        tool_call("read_file", path="n.txt"), lambda call: kit.results_of(call)[0]
    )
    tasks = [{"input": "Read it.", "expected": n, "files": [f"{n}/n.txt"]} for n in "12"]
    run = kit.evaluate(lab, *tasks, files={"1/n.txt": "1", "2/n.txt": "2"})
    assert (run["score"]["n"], run["score"]["mean"]) == (2, 1)
    assert "Files for this task: n.txt" in models.answered[0].last


@pytest.mark.parametrize("harness", ["chat", "agent"])
def test_every_turn_is_answered_and_the_last_reply_is_graded(lab, models, harness):
    models.respond = lambda call: f"re {call.last}"
    said = [("user", "hi"), ("assistant", "hello"), ("user", "one")]
    messages = [{"role": role, "content": content} for role, content in said]
    task = {"input": messages, "follow_ups": ["two"], "expected": "re two"}
    assert kit.evaluate(lab, task, harness=harness)["score"]["mean"] == 1
    assert models.answered[-1].prompt.endswith("hi\nhello\none\nre one\ntwo")


@pytest.mark.parametrize("harness", [None, "agent"])
def test_an_image_reaches_the_model(lab, models, harness):
    models.respond = kit.in_turn(tool_call("read_file", path="a.png") if harness else "a", "a")
    task = {"input": "What is it?", "image": "a.png", "expected": "a"}
    run = kit.evaluate(lab, task, files={"a.png": PICTURE}, harness=harness)
    assert run["settings"]["harness"]["name"] == (harness or "chat")
    assert b64encode(PICTURE).decode() in json.dumps(models.answered[-1].body)


def test_a_package_that_is_not_a_name_pauses_the_run(lab):
    skill = kit.upload_skill(lab, {"requirements.txt": "# needed\n-e ./local\n"})
    run = kit.evaluate(lab, skill=skill, harness="agent")
    assert run["status"] == "paused"
    assert "'-e ./local' is not a package name" in run["stop_reason"]


def test_a_program_that_is_not_installed_pauses_the_run(lab, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    run = kit.evaluate(lab, harness="codex")
    assert run["status"] == "paused"
    assert "npm i -g @openai/codex" in run["stop_reason"]


@pytest.mark.parametrize(
    ("task", "harness", "cause"),
    [
        ({"should_trigger": True}, "chat", "whether an agent loads the skill"),
        ({"expected": "a", "follow_ups": ["b"]}, "codex", "takes one message"),
        ({"expected": "a"}, "custom", "either `version` or `frozen_skill`"),
        ({"expected": "a"}, {"name": "agent", "other_skills": ["nope"]}, "version 'nope'"),
    ],
)
def test_a_harness_that_does_not_fit_is_refused_before_any_spend(lab, task, harness, cause):
    dataset = kit.upload_tasks(lab, [{"input": "q"} | task])
    body = lab.run_request(kind="evaluate", dataset=dataset["id"], harness=harness)
    assert cause in lab.request("POST", "/runs", json=body).json()["detail"]


def test_the_optimizer_sees_what_the_agent_did_and_none_of_the_skills_own_evals(lab, models):
    agent = kit.in_turn(tool_call("write_file", path="made.txt", content="a"), "No.")
    models.respond = lambda call: agent(call) if call.model == "target" else '{"edits": []}'
    skill = kit.upload_skill(lab, {"evals/evals.json": "walrus"})
    checked = {"assertions": [{"type": "file_exists", "value": "wanted.txt"}]}
    splits = enumerate(["train", "train", "val", "test"])
    dataset = kit.upload_tasks(lab, [{"input": f"q{n}", "split": s} | checked for n, s in splits])
    lab.finish(skill=skill["id"], dataset=dataset["id"], repeats=1)
    prompts = "".join(call.prompt for call in models.calls_to("optimizer"))
    assert "Wrote 1 bytes.\nOutput: No.\nFiles written: made.txt\n" in prompts
    assert 'Failed checks: file_exists "wanted.txt"' in prompts
    assert "walrus" not in prompts


def test_rollouts_side_by_side_never_see_each_others_skill(lab, models):
    old, new = (kit.upload_skill(lab, body=f"The word is {word}.") for word in ("ant", "bee"))
    both_installed = threading.Barrier(2, timeout=60)

    def look_around(call):
        both_installed.wait()
        return kit.shell(call, "grep -rhs 'The word is' . | sort -u")

    models.respond = kit.in_turn(look_around, "done")
    dataset = kit.upload_tasks(lab, [{"input": "Say done.", "expected": "done"}])["id"]
    compared = {"skill": new["id"], "against": old["version"]}
    lab.start(kind="evaluate", dataset=dataset, harness="agent", **compared)
    lab.work(["runs"])
    with ThreadPoolExecutor() as slots:
        list(slots.map(lab.work, [["trials"]] * 2))
    seen = [result.strip() for call in models.answered for result in kit.results_of(call)]
    assert sorted(seen) == ["The word is ant.", "The word is bee."]
