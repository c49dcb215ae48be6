"""Schemathesis against our OpenAPI document, on SQLite and PostgreSQL. Any 5xx fails it.

    pip install schemathesis
    python -m benchmarks.fuzz_api [--examples 50] [--seed 0] [--databases sqlite postgresql]

The archive is filled first, and most requests are given its ids, so that they get past a 404. No
worker runs meanwhile, and only workers call a connection's address. It is pinned all the same.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import schemathesis

from skillratchet.archive import Archive
from skillratchet.archive.migrate import migrate
from skillratchet.config import Config
from tests.support import kernels, routing, servers
from tests.support.browser import person
from tests.support.lab import Lab
from tests.support.model_server import ModelServer
from tests.support.service import Machine

WORLD = json.loads(os.environ.get("FUZZ_WORLD", "{}"))  # set where Schemathesis loads these hooks
REAL_SHARE, ODD_SHARE = 0.85, 0.3
ODD = {str: ["a\0b", "a\ud800"], int: [2**31, 2**63, -(2**63) - 1, 10**400], float: [1e308, 1e-320]}

chance = random.Random(WORLD.get("seed"))


def fill(lab, models):
    """The ids of each resource, and the values that a parameter or field may take by its name."""

    run, evaluation = lab.finish(), lab.finish(kind="evaluate")
    skill, dataset = run["settings"]["skill"], run["settings"]["dataset"]
    versions = [run["seed_version"], run["best_version"]]
    for version in versions:
        lab.post(f"/skills/{skill}/releases", json={"version": version, "despite_concerns": True})
    spare = lab.connect(models.url, "spare")["id"]
    runs = [run["id"], evaluation["id"], lab.start(max_rollouts=500)["id"]]
    runs.append(lab.post(f"/runs/{lab.start()['id']}/pause")["id"])
    person(lab, "Vic", "viewer")
    ids = {
        "runs": runs,
        "skills": [skill],
        "datasets": [dataset],
        "generations": [lab.post("/generations", json={"skill": skill, "model": "lab:x"})["id"]],
        "connections": [spare],
        "kernels": [kernels.submit(lab, "")["id"]],
        "members": [m["id"] for m in lab.get("/members")["items"] if m["role"] == "viewer"],
        "tokens": [lab.post("/tokens", json={"name": "spare"})["id"]],
        "invitations": [lab.post("/invitations", json={})["id"]],
    }
    models_named = ["lab:target"]
    fields = {
        **dict.fromkeys(("version", "against", "parent"), versions),
        **dict.fromkeys(("target", "targets", "optimizer", "judge", "model"), models_named),
        **dict.fromkeys(("run", "runs"), runs),
        "skill": [skill],
        "dataset": [dataset],
        "task": ["val-0"],
    }
    parts = {
        "name": ["router", "support-routing"],
        "number": [2],
        "key": [lab.get(f"/runs/{run['id']}/rollouts")["items"][0]["rollout_key"]],
        "test": [lab.post(f"/connections/{spare}/tests", json={"model": "target"})["id"]],
        "project_id": [lab.post("/projects", json={"name": "spare"})["id"]],
    }
    return {"ids": ids, "fields": fields, "parts": parts, "url": models.url}


def realistic(value, name, known):
    if isinstance(value, dict):
        return {key: realistic(each, key, known) for key, each in value.items()}
    if isinstance(value, list):
        return [realistic(each, name, known) for each in value]
    if name == "base_url" and isinstance(value, str):
        return f"{WORLD['url']}/{value}"
    if name in known and isinstance(value, str | int) and chance.random() < REAL_SHARE:
        return chance.choice(known[name])
    return value


def with_odd_value(value):
    """One value becomes what a database may refuse, and Schemathesis seldom or never sends."""
    if isinstance(value, dict) and value:
        key = chance.choice(list(value))
        return value | {key: with_odd_value(value[key])}
    if isinstance(value, list) and value:
        return [with_odd_value(value[0]), *value[1:]]
    return chance.choice(ODD.get(type(value), [value]))


def real_files(path):
    if path.endswith("/kernels"):
        return {"problem": kernels.problem(3).encode(), "solutions": [b"pass"]}
    return {"file": (routing.SKILL if path.endswith("/skills") else routing.tasks_csv()).encode()}


@schemathesis.hook
def before_call(context, case, kwargs):
    resource = re.search(r"(\w+)/\{id\}", case.path)
    known = WORLD["fields"] | WORLD["parts"] | {"id": resource and WORLD["ids"][resource[1]]}
    case.path_parameters = realistic(case.path_parameters, "", known)
    case.query = realistic(case.query, "", WORLD["fields"])
    if isinstance(case.query, dict) and chance.random() < REAL_SHARE:
        case.query.pop("project", None)
    case.body = realistic(case.body, "", WORLD["fields"])
    is_object = case.media_type == "application/json" and isinstance(case.body, dict)
    if is_object and chance.random() < ODD_SHARE:
        kwargs["json"] = with_odd_value(case.body)  # Schemathesis cannot hold all of them
    elif case.media_type == "multipart/form-data" and chance.random() < 0.5:
        case.body = (case.body if isinstance(case.body, dict) else {}) | real_files(case.path)


@schemathesis.hook
def after_call(context, case, response):
    with Path(WORLD["replies"]).open("a") as file:
        print(case.operation.label, response.status_code, file=file)


def fuzz(folder, database_url, options):
    """Whether no request got a 5xx."""
    settings = {"database_url": database_url} if database_url else {}
    archive = Archive(Config(home=folder / "home", **settings))
    migrate(archive)
    lab, replies = Lab(archive), folder / "replies.txt"
    with lab.http, ModelServer(routing.respond) as models:
        lab.connect(models.url)
        world = fill(lab, models) | {"seed": options.seed, "replies": str(replies)}
        environment = os.environ | {
            "FUZZ_WORLD": json.dumps(world),
            "SCHEMATHESIS_HOOKS": "benchmarks.fuzz_api",
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }
        with Machine(folder, **settings).serving("web") as api:
            api.get("/runs")
            command = [
                *(Path(sys.executable).with_name("schemathesis"), "run"),
                *(f"{api.url}/api/v1/openapi.json", f"--header=Authorization: Bearer {api.token}"),
                *("--checks=not_a_server_error", f"--phases={options.phases}", "--mode=all"),
                "--no-shrink",
                *(f"--max-examples={options.examples}", f"--seed={options.seed}"),
                *("--continue-on-failure", "--suppress-health-check=all", "--warnings=off"),
            ]
            failed = [
                subprocess.run([*command, which], env=environment, cwd=folder).returncode
                for which in ("--exclude-method=DELETE", "--include-method=DELETE")  # those last
            ]
            causes = re.findall(r"(?m)^[\w.]+(?:Error|Exception)\b.*", api.process.log.read_text())
    summarize([line.rsplit(" ", 1) for line in replies.read_text().splitlines()], causes)
    return not any(failed)


def summarize(replies, causes):
    statuses = Counter(status for _, status in replies)
    print(f"{len(replies):,} requests, by status: {dict(sorted(statuses.items()))}")
    served = {operation for operation, status in replies if status.startswith("2")}
    refused = sorted({operation for operation, _ in replies} - served)
    print(f"{len(served)} operations succeeded at least once. These never did: {refused}")
    for cause, count in Counter(cause[:200] for cause in causes).most_common():
        print(f"{count} in the server's log: {cause}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=50, help="For each operation.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--phases", default="coverage,fuzzing", help="Schemathesis's own.")
    both = ["sqlite", "postgresql"]
    parser.add_argument("--databases", nargs="+", choices=both, default=both)
    options, passed = parser.parse_args(), True
    with servers.postgresql() as new_database:
        for database in options.databases:
            with TemporaryDirectory() as folder:
                url = new_database() if database == "postgresql" else None
                passed &= fuzz(Path(folder), url, options)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
