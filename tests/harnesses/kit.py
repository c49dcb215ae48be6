"""Uploads, and a scripted agent that works with any harness's tools."""

import json
from pathlib import Path

from skillratchet.skills.packing import PackedFile, write_zip
from tests.support.model_server import text_of, tool_call

EXAMPLES = Path(__file__).parents[2] / "examples"


def zipped(files):
    encoded = {path: c if isinstance(c, bytes) else c.encode() for path, c in files.items()}
    return write_zip({path: PackedFile(content) for path, content in encoded.items()})


def skill_md(name="counter", description="Counts lines.", body="Follow these steps with care."):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"


def upload_skill(lab, files=None, **fields):
    return lab.upload_skill(zipped({"SKILL.md": skill_md(**fields)} | (files or {})), "skill.zip")


def upload_harness(lab, code):
    folder = upload_skill(lab, {"harness.py": code}, name="harness")
    return {"name": "custom", "version": folder["version"]}


def upload_tasks(lab, tasks, files=None):
    rows = json.dumps([{"split": "val"} | task for task in tasks])
    return lab.upload_dataset(zipped({"tasks.json": rows} | (files or {})), "tasks.zip")


def evaluate(lab, *tasks, files=None, skill=None, **settings):
    dataset = upload_tasks(lab, tasks or [{"input": "Say done.", "expected": "done"}], files)
    ids = {"skill": (skill or upload_skill(lab))["id"], "dataset": dataset["id"]}
    return lab.finish(kind="evaluate", **ids, **settings)


def rollouts(lab, run):
    """By task id, each with its outcome."""
    path = f"/runs/{run['id']}/rollouts"
    return {r["task_id"]: lab.get(f"{path}/{r['rollout_key']}") for r in lab.get(path)["items"]}


def only_rollout(lab, run):
    assert run["status"] == "finished", run["stop_reason"]
    (rollout,) = rollouts(lab, run).values()
    return rollout


def tools_of(call):
    return {tool["function"]["name"] for tool in call.body.get("tools", ())}


def results_of(call):
    return [text_of(message) for message in call.body["messages"] if message["role"] == "tool"]


def in_turn(*replies):
    """A model that gives these replies, one for each tool result that it has had."""

    def respond(call):
        reply = replies[min(len(results_of(call)), len(replies) - 1)]
        reply = reply(call) if callable(reply) else reply
        return dict(reply) if isinstance(reply, dict) else reply

    return respond


def shell(call, command):
    offered = tools_of(call)
    if "exec_command" in offered:
        return tool_call("exec_command", cmd=command)
    (name,) = offered & {"shell", "bash", "Bash"}
    return tool_call(name, command=command, description="Run it")


def load(call, name):
    offered = tools_of(call)
    if "Skill" in offered:
        return tool_call("Skill", skill=name)
    if loaders := offered & {"load_skill", "skill"}:
        function = {"name": loaders.pop(), "arguments": json.dumps({"name": name})}
        return {"tool_calls": [{"id": "c1", "type": "function", "function": function}]}
    return shell(call, f"cat .agents/skills/{name}/SKILL.md")
