import json
import tempfile
from contextlib import ExitStack

import httpx
import pytest

from tests.archive.test_backup import exported
from tests.harnesses import kit
from tests.release import compose
from tests.support import routing
from tests.support.api import Api, wait_until

GIVEN = dict.fromkeys(compose.SECRETS, "x")


@pytest.mark.parametrize("secret", compose.SECRETS)
def test_no_secret_has_a_default(secret):
    refused = compose.config(GIVEN | {secret: ""})
    assert refused.returncode and f"{secret} is missing" in refused.stderr


def test_only_the_web_port_is_published_and_nothing_is_privileged():
    services = json.loads(compose.config(GIVEN).stdout)["services"]
    published = {name: [p["host_ip"] for p in s.get("ports", [])] for name, s in services.items()}
    assert {name: hosts for name, hosts in published.items() if hosts} == {"web": ["127.0.0.1"]}
    for name, service in services.items():
        assert not {"privileged", "cap_add", "container_name", "network_mode"} & service.keys()
        assert "healthcheck" in service or name == "migrate"
        if "build" in service:
            stage = f" AS {service['build']['target']}\n"
            assert stage in (compose.ROOT / "Dockerfile").read_text()
            assert service["cap_drop"] == ["ALL"]


@pytest.mark.timeout(600)
def test_its_commands_move_an_archive_in_and_serve_it_from_hosts_that_share_no_disk(lab, models):
    lab.connect(models.url, "paid", api_key="sk-team")
    script = {"scripts/count.sh": "wc -l < lines.txt > count.txt"}
    task = {"input": "Count.", "expected": "done", "files": ["lines.txt"], "split": "val"}
    agent_run = {
        "kind": "evaluate",
        "skill": kit.upload_skill(lab, script)["id"],
        "dataset": kit.upload_tasks(lab, [task], {"lines.txt": "a\nb\n"})["id"],
    }
    with ExitStack() as held:
        stack = compose.Stack(held.enter_context(tempfile.TemporaryDirectory()))
        database = held.enter_context(ExitStack())
        database.enter_context(stack.up("postgres"))
        held.enter_context(stack.up("redis"))
        stack.run("migrate")
        stack.services["migrate"]["environment"]["SKILLRATCHET_OLD_SECRET_KEY"] = (
            lab.archive.config.file("secret.key").read_text()
        )
        stack.run("migrate", "import", "-", input=exported(lab.archive))
        held.enter_context(stack.up("web"))
        assert not stack.is_healthy("worker")
        workers = [held.enter_context(stack.up("worker", replica)) for replica in "12"]
        url = f"http://127.0.0.1:{stack.ports['8000']}"
        http = held.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
        api = Api(http, stack.run("web", "token", "create", "ci", text=True).strip())
        link = stack.run("web", "login", text=True).strip()
        assert http.get(link.replace("localhost", "127.0.0.1")).status_code == 303

        run = api.wait(api.start(target="paid:target", optimizer="paid:optimizer"))
        assert run["verdict"] == "improved"
        assert {call.key for call in models.answered} == {"sk-team"}
        models.respond = kit.in_turn(lambda c: kit.shell(c, "wc -l < lines.txt > n.txt"), "done")
        for harness in ("agent", "codex", "claude-code", "opencode"):
            counted = api.wait(api.start(**agent_run, harness=harness))
            path = f"/runs/{counted['id']}/rollouts/{kit.only_rollout(api, counted)['rollout_key']}"
            assert api.request("GET", f"{path}/files/n.txt").text == "2\n", harness
        assert stack.run("migrate", "export", "-").startswith(b"\x1f\x8b")

        for worker in workers:
            worker.terminate()
        assert [worker.wait(30) for worker in workers] == [0, 0]
        assert not stack.is_healthy("worker")
        logs = "".join(stack.logs[f"worker{replica}"].read_text() for replica in "12")
        lines = [json.loads(line) for line in logs.splitlines()]
        assert {line["step"] for line in lines if line.get("run") == run["id"]} >= {0, 1}
        assert "sk-team" not in logs and routing.DEFAULT not in logs
        assert not list(stack.folder.glob("*/data/*.db")) + list(stack.folder.glob("*/data/*.key"))

        database.close()
        wait_until(lambda: not stack.is_healthy("web"))
        assert http.get("/healthz").status_code == 200
