"""Model endpoints, with their keys and prices."""

from skillratchet.archive.keys import KeyCipher
from skillratchet.archive.scope import Page, Scope, Window
from skillratchet.archive.tables import Connection
from skillratchet.errors import BadInputError, ConflictError
from skillratchet.prices import Price, known_price
from skillratchet.settings.connection import ConnectionSettings


def create(scope: Scope, settings: ConnectionSettings, cipher: KeyCipher) -> Connection:
    if scope.find(Connection, Connection.name == settings.name):
        raise ConflictError(f"A connection named {settings.name!r} already exists.")
    return scope.add(_fill(Connection(), settings, cipher))


def update(scope: Scope, id: str, settings: ConnectionSettings, cipher: KeyCipher) -> Connection:
    """Without a new key the stored one stays, unless it would go to another address."""
    connection = get(scope, id)
    if settings.name != connection.name:
        raise BadInputError("A connection keeps its name, since runs refer to it.")
    moved = (settings.provider, _address(settings)) != (connection.provider, connection.base_url)
    if moved and connection.encrypted_key and settings.api_key is None:
        raise BadInputError("Enter the key again: a stored key is never sent to a new address.")
    return _fill(connection, settings, cipher)


def get(scope: Scope, id: str) -> Connection:
    return scope.get(Connection, f"connection {id!r}", Connection.id == id)


def page(scope: Scope, window: Window) -> Page[Connection]:
    return scope.page(scope.select(Connection), window, Connection.name)


def resolve(scope: Scope, model: str) -> tuple[Connection, str]:
    """Split CONNECTION:MODEL into the stored connection and the model's own name."""
    name, _, model_name = model.partition(":")
    if connection := scope.find(Connection, Connection.name == name):
        return connection, model_name
    known = ", ".join(connection.name for connection in page(scope, Window()).items)
    raise BadInputError(f"{model!r} names no connection of this project. It has: {known}.")


def price_of(connection: Connection, model: str) -> Price | None:
    if stated := connection.prices.get(model):
        return Price(**stated)
    return known_price(connection.provider, model)


def _address(settings: ConnectionSettings) -> str | None:
    return str(settings.base_url).rstrip("/") if settings.base_url else None


def _fill(connection: Connection, settings: ConnectionSettings, cipher: KeyCipher) -> Connection:
    for field, value in settings.model_dump(exclude={"api_key", "base_url"}).items():
        setattr(connection, field, value)
    connection.base_url = _address(settings)
    if settings.api_key is not None:
        key = settings.api_key.get_secret_value().strip()
        connection.encrypted_key = cipher.encrypt(key) if key else None
    return connection
