"""Encryption of connections' keys at rest."""

import secrets
from base64 import urlsafe_b64encode
from hashlib import sha256

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from skillratchet.config import Config
from skillratchet.errors import BadInputError


class KeyCipher:
    def __init__(self, config: Config) -> None:
        secret = config.secret_key.get_secret_value() if config.secret_key else _stored(config)
        self._fernet = Fernet(urlsafe_b64encode(sha256(secret.encode()).digest()))

    def encrypt(self, key: str) -> str:
        return self._fernet.encrypt(key.encode()).decode()

    def decrypt(self, encrypted: str) -> str:
        try:
            return self._fernet.decrypt(encrypted).decode()
        except InvalidToken:
            raise BadInputError(
                "The connection's key cannot be decrypted here. Give the web process and "
                "every worker the same SKILLRATCHET_SECRET_KEY, or enter the key again."
            ) from None


def _stored(config: Config) -> str:
    path = config.file("secret.key")
    with FileLock(config.file("secret.lock")):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(32))
        return path.read_text().strip()
