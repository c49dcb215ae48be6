"""Errors that a person can act on. Their text is shown as it is."""


class BadInputError(Exception):
    """A file, setting or request that cannot be used. The message names the cause."""


class NotFoundError(Exception):
    """No such thing exists in the caller's project."""


class ConflictError(Exception):
    """The request is well formed, but the present state does not allow it."""
