"""A bench, on the service if there is one, and else by the evaluator on this machine."""

import json
import os
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import indent
from typing import Any, NoReturn

from pydantic import ValidationError

from skillratchet.cli import follow, hosting
from skillratchet.cli.client import Client, Json
from skillratchet.cli.terminal import printable, say
from skillratchet.errors import BadInputError, describe_invalid
from skillratchet.kernels import KernelResult
from skillratchet.settings.kernel import KernelPolicy
from skillratchet.wording import speedup


def run_bench(
    problem: Path, solutions: Sequence[Path], arguments: Mapping[str, Any], as_json: bool
) -> int:
    given = {name: arguments[name] for name in KernelPolicy.model_fields}
    try:
        policy = KernelPolicy(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise BadInputError(describe_invalid(error.errors())) from None
    options = policy.model_dump(exclude_none=True)
    if (client := hosting.running_service()) is None:
        _become_evaluator([problem, *solutions], options, as_json)
    files = [("problem", _file(problem)), *(("solutions", _file(path)) for path in solutions)]
    bench = _finished(client, client.post("/kernels", files=files, data=options))
    _print(bench, [str(path) for path in solutions], as_json)
    faults = {each["error"]["of"] for each in bench["solutions"] if each["error"]}
    return 2 if "problem" in faults else 1 if faults else 0


def _become_evaluator(paths: Sequence[Path], options: Json, as_json: bool) -> NoReturn:
    flags = [f"--{name}={value}" for name, value in options.items()] + ["--json"] * as_json
    command = [sys.executable, "-P", "-m", "worker.kernels", *flags, "--", *map(str, paths)]
    os.execv(sys.executable, command)


def _file(path: Path) -> tuple[str, bytes]:
    try:
        return path.name, path.read_bytes()
    except OSError as error:
        raise BadInputError(f"Cannot read {path}: {error.strerror}.") from None


def _finished(client: Client, bench: Json) -> Json:
    say(f"Bench {bench['id']} on {client.url}")
    said: list[str] = []
    while bench["status"] != "finished":
        for queue in (queue for queue in bench["unserved_queues"] if queue not in said):
            say(f"No worker serves the {queue} queue, so the bench waits.")
            said.append(queue)
        time.sleep(follow.POLL_SECONDS)
        bench = follow.poll(client, f"/kernels/{bench['id']}")
    return bench


def _print(bench: Json, names: Sequence[str], as_json: bool) -> None:
    rows = []
    for name, each in zip(names, bench["solutions"], strict=True):
        if each["error"]:
            say(f"Error: {name}: {each['error']['message']}")
        elif as_json:
            rows.append({"solution": name, **each["result"]})
        else:
            print(printable(f"{name}: {_describe(KernelResult.model_validate(each['result']))}"))
    if as_json:
        print(json.dumps({"id": bench["id"], "results": rows}))


def _describe(result: KernelResult) -> str:
    state = f"failed ({result.failure})" if result.failure else result.state
    timed = f", {speedup(result)}" if result.speedup else ""
    where = " on ".join(filter(None, (result.evidence, result.device)))
    notes = "".join(f"\n{indent(note, '    ')}" for note in (result.reason, *result.notes) if note)
    return f"{state}{timed} [{where}]{notes}"
