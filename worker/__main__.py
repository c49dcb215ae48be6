"""`python -m worker`, as `skillratchet worker` and `serve` start it."""

import argparse
import sys

from skillratchet import logs
from skillratchet.config import Config
from skillratchet.process import end_with_parent
from worker.service import Service


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--queues", required=True)
    parser.add_argument("--slots", type=int, required=True)
    parser.add_argument("--one-run", action="store_true", help="Serve the run named on stdin.")
    options = parser.parse_args()
    config = Config()
    logs.to_stderr(config)
    only_run = sys.stdin.readline().strip() if options.one_run else None
    if only_run == "":
        return
    end_with_parent()
    Service(config, options.queues.split(","), options.slots, only_run).serve()


main()
