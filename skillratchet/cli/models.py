"""From the models named on a command line to the service's connections."""

import os
from collections.abc import Mapping
from urllib.parse import urlsplit

from skillratchet.cli.client import Client, Json
from skillratchet.errors import BadInputError
from skillratchet.hashing import content_key

KEY_VARIABLES = {
    "openai": ("OPENAI_API_KEY",),
    "azure": ("AZURE_OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
    "openrouter": ("OPENROUTER_API_KEY",),
    "openai-compatible": ("SKILLRATCHET_API_KEY",),
}
ADDRESS_VARIABLES = {
    "openai": "OPENAI_BASE_URL",
    "azure": "AZURE_OPENAI_ENDPOINT",
    "anthropic": "ANTHROPIC_BASE_URL",
}
OPENROUTER = "https://openrouter.ai/api/v1"


def resolve_models(client: Client, models: Mapping[str, str], base_url: str | None) -> Json:
    """Each role's model as CONNECTION:MODEL. `base_url` goes to the bare names, or else to all."""
    stored = {connection["name"]: connection for connection in client.items("/connections")}
    prefixes = stored.keys() | KEY_VARIABLES.keys()
    # Ollama's names hold a colon too, so only a known prefix counts as one.
    bare = {
        model for model in models.values() if model.rpartition(":")[0].split(":")[0] not in prefixes
    }
    base_url = base_url and base_url.rstrip("/")
    resolved = {}
    for role, model in models.items():
        if model in bare and not base_url:
            known = ", ".join(sorted(prefixes - {"openai-compatible"}))
            raise BadInputError(f"Write {model!r} as PROVIDER:NAME ({known}), or add --base-url.")
        prefix, name = ("openai-compatible", model) if model in bare else model.split(":", 1)
        address = base_url if model in bare or not bare else None
        resolved[role] = f"{_connection(client, stored, prefix, address)}:{name}"
    return resolved


def refresh_keys(client: Client, settings: Json) -> None:
    """Before resuming: the key in the environment may be why the run paused, and mended since."""
    used = {(settings[role] or "").split(":")[0] for role in ("target", "optimizer", "judge")}
    for connection in () if client.remote else client.items("/connections"):
        for prefix in KEY_VARIABLES if connection["name"] in used else ():
            if connection["name"] == _name(prefix, connection["base_url"]):
                _store_key(client, connection, key_for(prefix))


def _connection(client: Client, stored: Json, prefix: str, address: str | None) -> str:
    if prefix not in KEY_VARIABLES or (prefix in stored and not address):
        return prefix
    provider = "openai-compatible" if prefix == "openrouter" else prefix
    address = address or (OPENROUTER if prefix == "openrouter" else None)
    if client.remote:
        return _matching(stored, provider, address)
    address = address or address_for(prefix)
    name, key = _name(prefix, address), key_for(prefix)
    if name in stored:
        _store_key(client, stored[name], key)
        return name
    if not key and (address is None or prefix in ("azure", "openrouter")):
        raise BadInputError(f"Set {KEY_VARIABLES[prefix][0]} to use {prefix} models.")
    if prefix == "azure" and not address:
        raise BadInputError("Set AZURE_OPENAI_ENDPOINT, or add --base-url, to use azure models.")
    settings = {"name": name, "provider": provider, "base_url": address, "api_key": key}
    version = {"api_version": os.environ.get("OPENAI_API_VERSION")} if prefix == "azure" else {}
    try:
        stored[name] = client.post("/connections", json=settings | version)
    except BadInputError:  # another command may have added it just now
        if not any(connection["name"] == name for connection in client.items("/connections")):
            raise
    return name


def _matching(stored: Json, provider: str, address: str | None) -> str:
    """A remote server has only its own connections, and is sent no key."""
    for name, connection in stored.items():
        if connection["provider"] == provider and address in (None, connection["base_url"]):
            return name
    raise BadInputError(
        f"The server has no connection to {address or provider}. An admin can add one. "
        f"It has: {', '.join(stored)}."
    )


def _name(prefix: str, address: str | None) -> str:
    """One connection an address, apart from those that people have set up."""
    if address is None:
        return f"{prefix}-cli"
    try:
        hostname = urlsplit(address).hostname or ""
    except ValueError as error:
        raise BadInputError(f"{address!r} is not a URL: {error}.") from None
    host = "".join(c if c.isalnum() or c == "." else "-" for c in hostname)
    return f"{host.strip('-.')[:60] or 'server'}-{content_key(prefix, address)[:4]}"


def key_for(prefix: str) -> str | None:
    return next(filter(None, map(os.environ.get, KEY_VARIABLES.get(prefix, ()))), None)


def address_for(prefix: str) -> str | None:
    return os.environ.get(ADDRESS_VARIABLES.get(prefix, ""), "").rstrip("/") or None


def _store_key(client: Client, connection: Json, key: str | None) -> None:
    if key:
        settings = {k: v for k, v in connection.items() if k not in ("id", "has_key", "created_at")}
        client.request("PUT", f"/connections/{connection['id']}", json=settings | {"api_key": key})
