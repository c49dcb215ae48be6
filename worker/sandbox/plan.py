"""The orders that a worker sends to a command's warden."""

from typing import TypedDict


class Plan(TypedDict):
    backend: str
    command: list[bytes]
    env: dict[bytes, bytes]
    cwd: str
    user: int | None  # the user to become, where the worker is root
    port: int | None  # where to listen for the endpoint
    readable: list[str]
    writable: list[str]
    hidden: list[str]
    seconds: float
    memory_bytes: int
    processes: int
    disk_bytes: int
    file_bytes: int
