"""Secrets that Casekeep must be able to use again, encrypted at rest under the site's secret."""

import base64
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from core import keys
from core.rules import jsontext


class Unreadable(Exception):
    """It was encrypted under a secret that is neither current nor retired."""


def encrypt(value: Any) -> bytes:
    return _cipher().encrypt(jsontext.dumps(value).encode())


def decrypt(sealed: bytes | memoryview) -> Any:
    try:
        return jsontext.loads(_cipher().decrypt(bytes(sealed)))
    except InvalidToken:
        raise Unreadable from None


def _cipher() -> MultiFernet:
    secrets = keys.secrets()
    return MultiFernet([Fernet(base64.urlsafe_b64encode(keys.derive(secret, "at rest"))) for secret in secrets])
