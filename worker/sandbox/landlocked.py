"""The back end for Linux without namespaces. The warden applies Landlock and seccomp."""

from worker.sandbox import landlock
from worker.sandbox.backend import Backend


class Landlocked(Backend):
    name = "landlock"
    advice = "use Linux 5.19 or later with Landlock enabled"

    def missing(self) -> str | None:
        # Version 1 forbids moving a file between folders, which honest code does all the time.
        return None if landlock.abi() >= 2 else "this system has no Landlock of version 2 or later"
