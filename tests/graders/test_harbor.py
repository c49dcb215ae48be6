"""Harbor's task folders, from the upload to the reward."""

import pytest

from skillratchet.datasets import load_dataset
from skillratchet.errors import BadInputError
from tests.harnesses import kit

DOCKERFILE = """FROM python:3.12-slim
# a comment
WORKDIR /app
RUN apt-get update && \\
    apt-get install -y curl && rm -rf /var/lib/apt/lists/*
RUN mkdir -p /output/deep
COPY numbers.txt /app/
COPY skills /root/.claude/skills
ENV UNIT=kg
"""
REWARD = "/logs/verifier/reward"
TEST = f'[ "$(cat /output/deep/sum)" = "2 kg" ] && echo 1 > {REWARD}.txt || echo 0 > {REWARD}.txt'


def task(name="val/sum", test=TEST, dockerfile=DOCKERFILE, toml="", layout="old"):
    if layout == "old":
        files = {"instruction.md": f"Do {name}.", "task.toml": toml, "tests/test.sh": test}
    else:
        front = "---\nagent:\n  timeout_sec: 90\n---\n"
        files = {"task.md": f"{front}Do {name}.", "verifier/test.sh": test}
    files |= {
        "environment/Dockerfile": dockerfile,
        "environment/numbers.txt": "1\n1\n",
        "environment/skills/cheat/SKILL.md": kit.skill_md("cheat"),
        "solution/solve.sh": "echo solved",
    }
    return {f"{name}/{path}": content for path, content in files.items()}


def rollout_of(lab, models, command, **options):
    models.respond = kit.in_turn(lambda call: kit.shell(call, command), "done")
    dataset = lab.upload_dataset(kit.zipped(task(**options)), "tasks.zip")
    return kit.rollouts(lab, lab.finish(kind="evaluate", dataset=dataset["id"]))["sum"]


@pytest.mark.parametrize("layout", ["old", "new"])
def test_the_agent_sees_no_verifier_solution_or_bundled_skill(lab, models, layout):
    look = "pwd; find /app /tests /verifier /logs /solution -type f 2>/dev/null"
    work = f"echo $(wc -l < numbers.txt) $UNIT > /output/deep/sum; {look}; true"
    assert rollout_of(lab, models, work, layout=layout)["grade"]["hard"] == 1
    seen = set(kit.results_of(models.answered[-1])[0].split())
    assert seen == {"/app", "/app/numbers.txt", "/app/.agents/skills/router/SKILL.md"}


@pytest.mark.parametrize("test", ["exit 0", f"echo nan > {REWARD}.txt", f"echo [] > {REWARD}.json"])
def test_a_missing_reward_is_an_error_and_not_zero(lab, models, test):
    rollout = rollout_of(lab, models, "true", test=test)
    assert (rollout["grade"], "The verifier of sum wrote" in rollout["error"]) == (None, True)


def test_the_json_reward_wins_and_the_exit_status_is_ignored(lab, models):
    test = f"""echo 1 > {REWARD}.txt; echo '{{"reward": 0.25}}' > {REWARD}.json; exit 3"""
    assert rollout_of(lab, models, "true", test=test)["grade"]["soft"] == 0.25


def test_a_program_that_the_worker_lacks_is_named(lab, models):
    rollout = rollout_of(lab, models, "true", dockerfile="FROM debian\nRUN apt install -y no-such")
    assert "needs no-such" in rollout["error"]


def test_what_a_verifier_would_download_is_declared_instead():
    test = """#!/bin/bash
apt-get update
apt-get install -y curl
curl -LsSf https://astral.sh/uv/0.9.7/install.sh | sh
source $HOME/.local/bin/env
uvx -p 3.13 \\
  --with pytest==8.4.1 pytest /tests/test_outputs.py
"""
    dockerfile = "FROM ubuntu:24.04\nRUN pip3 install --no-cache-dir 'pandas>=2' numpy"
    dataset = load_dataset("a.zip", kit.zipped(task(test=test, dockerfile=dockerfile)))
    (read,) = dataset.tasks
    assert (read.setup.packages, read.verifier.packages) == (
        ("pandas>=2", "numpy"),
        ("pytest==8.4.1",),
    )
    script = dataset.blobs[read.hidden_files["test.sh"]].decode()
    assert script == "#!/bin/bash\n:\n:\n:\n:\npytest /tests/test_outputs.py\n"


@pytest.mark.parametrize(
    ("options", "need"),
    [
        ({"toml": "[environment]\ngpus = 1"}, "a GPU"),
        ({"dockerfile": "FROM rust:1"}, "a container, for `FROM rust:1`"),
        ({"dockerfile": "FROM debian\nRUN make data"}, "a container, for `RUN make data`"),
        ({"dockerfile": "FROM debian\nCOPY numbers.txt /etc/n"}, "to write in /etc"),
        ({"test": "npm install jest"}, "the network in its verifier"),
    ],
)
def test_a_task_that_cannot_run_here_is_refused_by_name(options, need):
    dataset = load_dataset("a.zip", kit.zipped(task("easy") | task("hard", **options)))
    assert [one.id for one in dataset.tasks] == ["easy"]
    assert any(f"hard needs {need}" in warning for warning in dataset.warnings)
    with pytest.raises(BadInputError, match="hard needs"):
        load_dataset("a.zip", kit.zipped(task("hard", **options)))
