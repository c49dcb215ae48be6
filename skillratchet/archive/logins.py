"""Accounts, browser sessions, one-time links, and the count of attempts to log in."""

import unicodedata
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, select, update
from sqlalchemy.orm import Session

from skillratchet.archive.accounts import digest, new_secret
from skillratchet.archive.sql import database_of, insert_into
from skillratchet.archive.tables import Login, LoginAttempt, User, utc_now
from skillratchet.errors import ConflictError

SESSION_LIFETIME = timedelta(days=14)
LINK_LIFETIME = timedelta(hours=12)
THROTTLE_WINDOW = timedelta(minutes=10)


def login_of(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def named(session: Session, name: str) -> User | None:
    return session.scalar(select(User).where(User.login == login_of(name)))


def create_user(session: Session, name: str, password_hash: str) -> User:
    if named(session, name):
        raise ConflictError(f"The name {name!r} is taken. If it is yours, log in first.")
    user = User(name=name, login=login_of(name), password_hash=password_hash)
    session.add(user)
    session.flush()
    return user


def set_password(session: Session, user_id: str, password_hash: str | None) -> None:
    """Every browser of this person is logged out."""
    session.execute(update(User).where(User.id == user_id).values(password_hash=password_hash))
    session.execute(delete(Login).where(Login.user_id == user_id))


def create(session: Session, user_id: str, *, is_link: bool = False) -> str:
    session.execute(delete(Login).where(Login.expires_at < utc_now()))
    secret, until = new_secret(), utc_now() + (LINK_LIFETIME if is_link else SESSION_LIFETIME)
    session.add(Login(digest=digest(secret), user_id=user_id, is_link=is_link, expires_at=until))
    return secret


def user_of(session: Session, secret: str) -> User | None:
    return session.scalar(select(User).join(Login).where(*_valid(secret, is_link=False)))


def use_up(session: Session, secret: str, *, is_link: bool = False) -> str | None:
    """End a session or a link. Returns its user's id, to only one of two racing callers."""
    return session.scalar(delete(Login).where(*_valid(secret, is_link)).returning(Login.user_id))


def count_attempt(session: Session, key: str) -> int:
    """This key's attempts in the present window, this one included."""
    session.execute(delete(LoginAttempt).where(LoginAttempt.expires_at < utc_now()))
    first = {"key": digest(key), "count": 1, "expires_at": utc_now() + THROTTLE_WINDOW}
    again = {"count": LoginAttempt.count + 1}
    new = insert_into(database_of(session), LoginAttempt).values(first)
    counted = new.on_conflict_do_update(index_elements=["key"], set_=again)
    return session.execute(counted.returning(LoginAttempt.count)).scalar_one()


def forgive_attempt(session: Session, key: str) -> None:
    mine = update(LoginAttempt).where(LoginAttempt.key == digest(key))
    session.execute(mine.values(count=LoginAttempt.count - 1))


def _valid(secret: str, is_link: bool) -> list[ColumnElement[bool]]:
    return [Login.digest == digest(secret), Login.is_link == is_link, Login.expires_at > utc_now()]
