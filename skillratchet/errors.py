"""Errors that a person can act on. Their text is shown as it is."""

from collections.abc import Iterable, Mapping
from typing import Any


class BadInputError(Exception):
    """A file, setting or request that cannot be used. The message names the cause."""


class NotFoundError(Exception):
    """No such thing exists in the caller's project."""


class ConflictError(Exception):
    """The request is well formed, but the present state does not allow it."""


class ServiceError(Exception):
    """The service cannot be started or reached."""


def describe_invalid(errors: Iterable[Mapping[str, Any]], skip: int = 0) -> str:
    """pydantic's errors in one line, without the values, which may be keys."""
    return "; ".join(
        f"{'.'.join(map(str, error['loc'][skip:])) or 'request'}: "
        + ("unknown key" if error["type"] == "extra_forbidden" else error["msg"])
        for error in errors
    ).replace("Value error, ", "")
