"""`python -m app`, as `skillratchet web` and `serve` start it."""

import argparse
import gc
import socket

import uvicorn

from app.main import create_app
from skillratchet import logs
from skillratchet.archive import Archive, leases
from skillratchet.config import Config
from skillratchet.process import end_with_parent
from skillratchet.queue import Queue


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--socket", type=int, required=True, help="A listening socket's number.")
    options = parser.parse_args()
    end_with_parent()
    config = Config()
    logs.to_stderr(config)
    queue = Queue(config)
    queue.prepare(leases.QUEUES)
    app = create_app(Archive(config, queue.wake))
    gc.freeze()  # or a large page pauses while the collector walks all that was imported
    settings = uvicorn.Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=5)
    uvicorn.Server(settings).run([socket.socket(fileno=options.socket)])


main()
