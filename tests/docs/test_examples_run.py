"""The manual's examples, run as they stand. The quick start's are in tests/release."""

import ast
import asyncio
import os
import subprocess

import pytest

from skillratchet.datasets import load_dataset
from skillratchet.errors import BadInputError
from skillratchet.skills import load_skill
from tests.harnesses import kit
from tests.support import docs, routing
from tests.support.browser import served
from tests.support.servers import program


def test_the_api_session(lab, tmp_path):
    program("curl")
    (tmp_path / "SKILL.md").write_text(routing.SKILL)
    (tmp_path / "tasks.csv").write_text(routing.tasks_csv())
    (script,) = docs.blocks("docs/api.md", "sh")
    script = script.replace("$(skillratchet token create ci)", lab.token).replace("lab", "mine")
    with served(lab) as url:
        command = ["bash", "-ec", script.replace("http://127.0.0.1:8000", url)]
        environment = {"PATH": os.environ["PATH"]}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert lab.get("/runs")["items"][0]["settings"]["target"] == "mine:MODEL"
    assert load_skill("best.zip", (tmp_path / "best.zip").read_bytes()).name == "router"


def test_the_custom_harness(lab, models):
    models.respond = lambda call: "done" if "with care" in call.system else "no skill"
    (code,) = docs.blocks("docs/harnesses.md", "python")
    run = kit.evaluate(lab, harness=kit.upload_harness(lab, code))
    assert kit.only_rollout(lab, run)["outcome"]["output"] == "done"


def test_the_sandbox(tmp_path):
    (code,) = docs.blocks("docs/sandbox.md", "python")
    names = {"script": b"#!/bin/sh\necho 42 > answer", "data_folder": tmp_path}
    asyncio.run(eval(compile(code, "sandbox.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names))
    assert names["results"]["answer"].content == b"42\n"


def test_the_datasets():
    smallest = docs.blocks("docs/datasets.md", "csv")[0]
    assert load_dataset("tasks.csv", smallest.encode()).tasks[0].expected == "billing"
    (pending,) = docs.blocks("docs/generating-tasks.md", "yaml")
    with pytest.raises(BadInputError, match="review"):
        load_dataset("tasks.yaml", pending.encode())
    kept = pending.replace("pending", "keep").encode()
    assert load_dataset("tasks.yaml", kept).tasks[0].expected == "cedar"
