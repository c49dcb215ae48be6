"""Where a command finds its service: named, already serving this data folder, or its own."""

import getpass
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from skillratchet.archive import Archive, ArchiveUnavailableError, accounts, logins
from skillratchet.archive.migrate import migrate
from skillratchet.cli import processes
from skillratchet.cli.client import Client
from skillratchet.config import Config
from skillratchet.errors import BadInputError, ServiceError


def open_archive() -> Archive:
    """The archive of this machine's settings, migrated."""
    try:
        archive = Archive(Config())
        migrate(archive)
    except (ArchiveUnavailableError, OSError) as error:
        cause = getattr(error, "orig", error)
        raise ServiceError(f"The archive cannot be opened: {cause}") from None
    return archive


def login_link(
    archive: Archive, address: str, name: str | None = None, forget_password: bool = False
) -> str:
    with archive.session(write=True) as session:
        owner = accounts.admit_owner(accounts.default_project(session))
        if not (user := logins.named(session, name or owner)):
            raise BadInputError(f"No account is named {name!r}. An admin can invite them.")
        if forget_password:
            logins.set_password(session, user.id, None)
        return archive.config.link(
            address, f"/login/{logins.create(session, user.id, is_link=True)}"
        )


def own_address(archive: Archive) -> str:
    announced = _announced(archive.config)
    return announced["url"] if announced else "http://127.0.0.1:8000"


@contextmanager
def own_token(archive: Archive) -> Iterator[str]:
    """Whoever can open the archive may have a token, for as long as the command runs."""
    with archive.session(write=True) as session:
        token = accounts.create_token(accounts.default_project(session), getpass.getuser())
    try:
        yield token
    finally:
        with archive.session(write=True) as session:
            accounts.revoke_secret(session, token)


@contextmanager
def serving(host: str, port: int) -> Iterator[tuple[Client, Archive]]:
    """Web and worker, announced in the data folder to the commands that follow."""
    listener, archive = processes.listen(host, port), open_archive()
    lock = FileLock(archive.config.file("serve.lock"), timeout=1)
    try:
        lock.acquire()
    except Timeout:
        raise ServiceError("Another `skillratchet serve` is using this data folder.") from None
    children = (processes.web(listener), processes.worker())
    with lock, listener, processes.running(*children), own_token(archive) as token:
        announcement = archive.config.file("serve.json")
        announcement.touch(mode=0o600)
        announcement.write_text(json.dumps({"url": processes.address_of(listener), "token": token}))
        try:
            yield Client(processes.address_of(listener), token, children=children), archive
        finally:
            announcement.unlink(missing_ok=True)


def running_service() -> Client | None:
    if server := os.environ.get("SKILLRATCHET_SERVER"):
        if not (token := os.environ.get("SKILLRATCHET_TOKEN")):
            raise BadInputError("SKILLRATCHET_SERVER is set, so SKILLRATCHET_TOKEN must be too.")
        return Client(server, token, remote=True)
    announced = _announced(Config())
    return Client(announced["url"], announced["token"]) if announced else None


@contextmanager
def service() -> Iterator[Client]:
    if client := running_service():
        yield client
    else:
        with processes.listen("127.0.0.1", 0) as listener:
            web, worker = processes.web(listener), processes.worker(one_run=True)
            with processes.running(web, worker), own_token(open_archive()) as token:
                url = processes.address_of(listener)
                yield Client(url, token, children=(web, worker), on_run=worker.retell)


def _announced(config: Config) -> dict[str, str] | None:
    try:
        with FileLock(config.file("serve.lock"), timeout=0):
            return None  # nobody holds it, so any announcement is a killed server's
    except Timeout:
        announcement = config.file("serve.json")
        return json.loads(announcement.read_text()) if announcement.exists() else None
