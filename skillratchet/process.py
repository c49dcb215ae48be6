"""What the web and worker processes both do at start."""

import logging
import os
import signal
import sys
import threading


def log_to_stderr() -> None:
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s"
    )


def end_with_parent() -> None:
    """The parent holds our standard input open, so even its kill -9 is noticed."""

    def wait() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
