"""A warm process that forks once for each request.

It imports torch once, and never touches CUDA, starts a thread or reads a request, so each fork
starts clean and knows nothing of any other.
"""

import contextlib
import gc
import importlib
import os
import select
import signal
import socket
import sys
import threading
import traceback
from typing import NoReturn
from unittest import mock

import torch

from worker.kernels import builder, child, judge
from worker.kernels.errors import BadJobError, HostError
from worker.kernels.job import Job
from worker.kernels.wire import Channel, Message


def main(device: str) -> None:
    _import_ahead(device)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    control = socket.socket(fileno=0)
    while connections := socket.recv_fds(control, 1, 1)[1]:
        if os.fork() == 0:
            _serve(Channel(socket.socket(fileno=connections[0])))
        os.close(connections[0])


def _import_ahead(device: str) -> None:
    # Importing this asks whether CUDA is available, and asking would start CUDA.
    with mock.patch.object(torch.cuda, "is_available", return_value=True):
        importlib.import_module("torch.utils.cpp_extension")
    if device == "cuda":  # on the CPU, Triton must first be told that it is to interpret
        with contextlib.suppress(ImportError):
            importlib.import_module("triton.runtime.cache").triton_key()  # hashes a large library


def _serve(channel: Channel) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        request = channel.receive()
        child.adopt_orphans()
        threading.Thread(target=_give_up_with_caller, args=[channel], daemon=True).start()
        channel.send(_answer(request))
    finally:
        os._exit(0)


def _give_up_with_caller(channel: Channel) -> None:
    """A caller that has gone must not leave a card held."""
    select.select([channel.connection], [], [])
    child.abandon_all()


def _answer(request: Message) -> Message:
    try:
        if request["action"] == "toolchain":
            return {"toolchain": builder.toolchain()}
        action = builder.build if request["action"] == "build" else judge.measure
        return action(Job(**request["job"]), request)
    except BadJobError as error:
        return {"bad_job": str(error)}
    except HostError as error:
        return {"host_error": str(error)}
    except Exception:
        return {"host_error": traceback.format_exc()}


if __name__ == "__main__":
    main(sys.argv[1])
