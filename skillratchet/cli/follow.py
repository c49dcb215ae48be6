"""Following a run in the terminal, until it ends or pauses."""

import json
import time
from pathlib import Path
from urllib.parse import quote

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from skillratchet.cli import report
from skillratchet.cli.client import Client, Json
from skillratchet.cli.terminal import printable, say
from skillratchet.errors import ServiceError
from skillratchet.records import ACTIVE

POLL_SECONDS = 0.25
QUIET_SECONDS = 20  # between lines of progress, where there is no terminal for a bar
OUTAGE_SECONDS = 60  # that a server may be away before we stop waiting for it


def path_of(run_id: str) -> str:
    return f"/runs/{quote(run_id, safe='')}"


def to_the_end(client: Client, run: Json, out: Path | None, as_json: bool) -> int:
    """Report on the run as it goes and at its end. Returns the command's exit status."""
    run = watch(client, run)
    if out and run["status"] == "finished":
        say(f"Wrote {report.write(client, run, out)}.")
    say_ending(run, out)
    if as_json:
        print(json.dumps(run))
    elif run["headline"]:
        print(printable(run["headline"]))
    worse = run["against"] and run["against"]["verdict"] == "worse"
    return 0 if run["status"] == "finished" and not worse else 1


def say_ending(run: Json, out: Path | None) -> None:
    which = run["id"] + (f" --out {out}" if out else "")
    if run["status"] == "finished":
        say(f"{run['stop_reason']} {report.usage(run)}")
        for line in report.kernels(run):
            say(line)
    else:
        say(f"The run is {run['status'].replace('_', ' ')}: {run['stop_reason']}")
    if run["status"] == "paused":
        say(f"To go on: skillratchet resume {which}")
    if run["status"] == "awaiting_approval":
        say("\n".join(report.brief(run["briefs"][-1])))
        which += f" --brief {len(run['briefs'])}"
        say(f"To approve it: skillratchet approve {which}")
        say(f"To ask for another: skillratchet decline {which} --comment WHY")


def watch(client: Client, run: Json) -> Json:
    path = path_of(run["id"])
    if client.on_run:
        client.on_run(run["id"])
    say(f"Run {run['id']}" + ("" if client.on_run else f": {client.url}{path}"))
    narrator = _Narrator(client)
    try:
        with narrator.bar:
            narrator.tell(run)
            while run["status"] in ACTIVE:
                time.sleep(POLL_SECONDS)
                narrator.tell(run := poll(client, path))
    except KeyboardInterrupt:
        run = client.get(path)
        return client.post(f"{path}/pause") if run["status"] in ACTIVE else run
    return run


def poll(client: Client, path: str) -> Json:
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        for child in client.children:
            child.revive()
        try:
            return client.get(path)
        except ServiceError:
            if time.monotonic() > deadline:
                raise
            time.sleep(1)


class _Narrator:
    """Says each thing once, and keeps a progress bar below it."""

    def __init__(self, client: Client) -> None:
        console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self.bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[count]}"),
            TimeElapsedColumn(),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task = self.bar.add_task("Starting", total=None, count="")
        self._client, self._steps = client, 0
        self._said: set[str] = set()
        self._began = self._spoke = time.monotonic()

    def tell(self, run: Json) -> None:
        lines = [*run["notes"], *report.pilot(run)]
        if run["phase"] != "pilot":
            lines.append(report.estimate(run))
        if run["steps"] > self._steps:
            for step in self._client.items(f"{path_of(run['id'])}/steps", self._steps):
                lines.append("\n".join(report.step(step, run)))
                self._steps = step["number"]
        if time.monotonic() - self._began > QUIET_SECONDS:
            lines += [f"No worker serves the {queue} queue." for queue in run["unserved_queues"]]
        for line in lines:
            if line not in self._said:
                self._said.add(line)
                self._say(line)
        self._show(run["progress"])

    def _show(self, progress: Json) -> None:
        activity, total = printable(progress["activity"]), progress["total"]
        count = f"{progress['done']}/{total}" if total else ""
        # A total that is never quite reached keeps the clock running from block to block.
        done = progress["done"] / (total + 1e-6)
        self.bar.update(self._task, description=activity, completed=done, total=1, count=count)
        if self.bar.disable and activity and time.monotonic() - self._spoke > QUIET_SECONDS:
            self._say(f"{activity} {count}")

    def _say(self, line: str) -> None:
        self._spoke = time.monotonic()
        say(line)
