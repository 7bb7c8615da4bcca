"""Secrets that Casekeep must be able to use again, encrypted at rest under the site's secret."""

from typing import Any

from cryptography.fernet import InvalidToken

from core import keyring
from core.rules import jsontext
from core.rules.key_derivation import cipher


class Unreadable(Exception):
    """It was encrypted under a secret that is neither current nor retired."""


def encrypt(value: Any) -> bytes:
    return cipher(keyring.secrets()).encrypt(jsontext.dumps(value).encode())


def decrypt(sealed: bytes | memoryview) -> Any:
    try:
        return jsontext.loads(cipher(keyring.secrets()).decrypt(bytes(sealed)))
    except InvalidToken:
        raise Unreadable from None
