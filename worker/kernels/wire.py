"""JSON lines over a socket. Nothing that a child sends is ever unpickled."""

import json
import socket
import time
from typing import Any

Message = dict[str, Any]
MAX_BYTES = 128 << 20


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection

    def send(self, message: Message, timeout: float | None = None) -> None:
        self.connection.settimeout(timeout)
        self.connection.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, timeout: float | None = None) -> Message:
        """Raises TimeoutError, EOFError, or ValueError for anything but one JSON object."""
        deadline = None if timeout is None else time.monotonic() + timeout
        line = bytearray()
        while not line.endswith(b"\n"):
            if deadline is not None and deadline <= time.monotonic():
                raise TimeoutError
            self.connection.settimeout(deadline and max(deadline - time.monotonic(), 1e-3))
            if not (chunk := self.connection.recv(1 << 16)):
                raise EOFError
            line += chunk
            if len(line) > MAX_BYTES:
                raise ValueError("the message is too long")
        message = json.loads(line)
        if not isinstance(message, dict):
            raise ValueError("the message is not an object")
        return message
