"""Argon2 passwords, and the limit on guessing them."""

from functools import cache
from threading import Semaphore

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from fastapi import HTTPException
from pydantic import SecretStr

from skillratchet.archive import Archive, accounts, logins
from skillratchet.archive.tables import User
from skillratchet.errors import BadInputError

MOST_FOR_A_NAME, MOST_FOR_AN_ADDRESS = 5, 50  # failures in one window

_hasher = PasswordHasher()
_at_once = Semaphore(2)  # each hash takes 64 MB


def hashed(password: SecretStr) -> str:
    with _at_once:
        return _hasher.hash(password.get_secret_value())


def check(archive: Archive, name: str, password: str, address: str) -> User:
    """An attempt is counted before it is checked, so guesses sent together gain nothing."""
    limits = {
        f"address {address}": MOST_FOR_AN_ADDRESS,
        f"name {logins.login_of(name)}": MOST_FOR_A_NAME,
    }
    with archive.session(write=True) as session:
        refused = any(logins.count_attempt(session, key) > most for key, most in limits.items())
        user = logins.named(session, name)
    if refused:
        seconds = int(logins.THROTTLE_WINDOW.total_seconds())
        detail = f"Too many attempts. Try again in {seconds // 60} minutes."
        raise HTTPException(429, detail, {"Retry-After": str(seconds)})
    if not _matches(user.password_hash if user else None, password) or user is None:
        raise BadInputError("That name and password do not match.")
    with archive.session(write=True) as session:
        for key in limits:
            logins.forgive_attempt(session, key)
    return user


def _matches(password_hash: str | None, password: str) -> bool:
    against = password_hash or _decoy()
    try:
        with _at_once:
            return _hasher.verify(against, password)
    except VerificationError:
        return False


@cache
def _decoy() -> str:
    """Checked for an unknown name, so that it takes as long as a known one."""
    return hashed(SecretStr(accounts.new_secret()))
