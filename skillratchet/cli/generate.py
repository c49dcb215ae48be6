"""Having a model write tasks, into a file that a person then reviews."""

import time
from pathlib import Path

import yaml

from skillratchet.cli import follow, hosting
from skillratchet.cli.client import Client, Json
from skillratchet.cli.models import resolve_models
from skillratchet.cli.submit import upload_skill
from skillratchet.cli.terminal import say
from skillratchet.datasets.review import LABELLED_BY, REVIEW
from skillratchet.errors import BadInputError, ServiceError
from skillratchet.skills import read_skill


def generate_file(skill: Path, model: str, base_url: str | None, out: Path, asked: Json) -> None:
    if out.suffix not in (".yaml", ".yml") or out.exists() or not out.parent.is_dir():
        raise BadInputError(f"--out needs a new .yaml file in a folder that exists, and not {out}.")
    read = read_skill(skill)
    with hosting.service() as client:
        named = resolve_models(client, {"model": model}, base_url)
        body = asked | named | {"skill": upload_skill(client, read)["id"]}
        written = _watch(client, client.post("/generations", json=body))
    if not written["tasks"]:
        raise ServiceError(f"No task was written. {written['error']}")
    if written["error"]:
        say(written["error"])
    write_for_review(written, out)
    say(
        f"Wrote {len(written['tasks'])} model-labelled tasks to {out}. Read each, and set its "
        f"`{REVIEW}` to keep, correct (once you have) or drop. Until then no run takes the file."
    )


def write_for_review(written: Json, out: Path) -> None:
    marks = {LABELLED_BY: written["model"], REVIEW: "pending"}
    rows = [
        {name: text for name, text in task.items() if text} | marks for task in written["tasks"]
    ]
    texts = (yaml.safe_dump([row], allow_unicode=True, sort_keys=False) for row in rows)
    try:
        out.write_text("\n".join(texts), encoding="utf-8")
    except OSError as error:
        raise BadInputError(
            f"Cannot write {out}: {error.strerror}. The tasks are in the dashboard, under Datasets."
        ) from None


def _watch(client: Client, generation: Json) -> Json:
    if client.on_run:
        client.on_run(generation["id"])
    said = ""
    while generation["status"] in ("running", "unserved"):
        line = f"Written {len(generation['tasks'])} of {generation['count']} tasks."
        if generation["status"] == "unserved":
            line = "Waiting for a worker."
        if line != said:
            say(said := line)
        time.sleep(follow.POLL_SECONDS)
        generation = follow.poll(client, f"/generations/{generation['id']}")
    return generation
