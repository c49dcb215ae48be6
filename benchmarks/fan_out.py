"""How agent rollouts spread over workers: python -m benchmarks.fan_out [--slots N]

Each rollout loads the skill, runs a command in the sandbox and answers, in three model calls.
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from skillratchet.cli.processes import SLOTS
from tests.harnesses import kit
from tests.support.api import wait_until
from tests.support.model_server import ModelServer
from tests.support.service import Machine

ROLLOUTS, CALL_SECONDS = 100, 0.5
AGENT = kit.in_turn(
    lambda call: kit.load(call, "counter"), lambda call: kit.shell(call, "echo 1 > a"), "done"
)


def respond(call):
    time.sleep(CALL_SECONDS)
    return AGENT(call)


def evaluate(api, name, size):
    """Seconds from the submission to the finished run."""
    tasks = [{"input": f"{name} {number}", "expected": "done"} for number in range(size)]
    ids = {"skill": kit.upload_skill(api)["id"], "dataset": kit.upload_tasks(api, tasks)["id"]}
    began = time.monotonic()
    run = api.start(kind="evaluate", harness="agent", concurrency=64, **ids)
    while run["status"] in ("queued", "running"):
        time.sleep(0.2)
        run = api.run(run)
    assert (run["score"]["n"], run["score"]["mean"], run["usage"]["cached"]) == (size, 1, 0), run
    return time.monotonic() - began


def measure(workers, slots):
    with ExitStack() as stack:
        machine = Machine(
            Path(stack.enter_context(tempfile.TemporaryDirectory())), lease_seconds=15
        )
        api = stack.enter_context(machine.serving("web"))
        api.connect(stack.enter_context(ModelServer(respond)).url)
        for _ in range(workers):
            stack.enter_context(machine.background("worker", "--slots", slots))
        wait_until(lambda: len(api.get("/workers")["workers"]) == workers)
        evaluate(api, "Warm up", 2 * workers * slots)  # imports, and the sandbox's self-test
        load = os.getloadavg()[0]
        seconds = evaluate(api, "Task", ROLLOUTS)
    print(f"{workers} x {slots} slots: {seconds:.1f} s, at a load of {load:.1f} beforehand")
    return seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--slots", type=int, default=SLOTS)
    slots = parser.parse_args().slots
    print(f"speed-up: {measure(1, slots) / measure(2, slots):.2f}")
