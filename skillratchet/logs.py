"""Log lines that say which run and step they are about, as text or as JSON."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from skillratchet.config import Config

OUR_PACKAGES = ("app", "worker", "skillratchet")

_subject: ContextVar[dict[str, object]] = ContextVar("subject")


@contextmanager
def about(**fields: object) -> Iterator[None]:
    """Every line from here, and from the tasks that start here, carries these fields."""
    token = _subject.set(_subject.get({}) | fields)
    try:
        yield
    finally:
        _subject.reset(token)


def note(**fields: object) -> None:
    """Change the fields of the enclosing `about`, for all that share it."""
    _subject.get({}).update(fields)


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
        fields = {name: value for name, value in _subject.get({}).items() if value is not None}
        message = record.getMessage()
        error = {"error": self.formatException(record.exc_info)} if record.exc_info else {}
        if self._as_json:
            return json.dumps(head | fields | {"message": message} | error)
        named = [f"{name}={value}" for name, value in fields.items()]
        line = " ".join([*head.values(), *named, _escaped(message)])
        trace = [_escaped(each) for text in error.values() for each in text.splitlines()]
        return "\n  ".join([line, *trace])


def to_stderr(config: Config) -> None:
    """Libraries stay at warnings, since their chatter can hold addresses and prompts."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(as_json=config.log_format == "json"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel(config.log_level.upper())


def _escaped(text: str) -> str:
    """A provider's words must not pose as a line of ours, or steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
