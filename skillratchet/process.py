"""What the web and worker processes both do at start."""

import os
import signal
import sys
import threading


def end_with_parent() -> None:
    """The parent holds our standard input open, so even its kill -9 is noticed."""

    def wait() -> None:
        while os.read(sys.stdin.fileno(), 1024):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()
