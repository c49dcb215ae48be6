"""Messages for the person at the terminal."""

import sys


def printable(text: str) -> str:
    """Without the control characters by which a task or a model could steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
