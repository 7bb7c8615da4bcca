"""Subkeys, fingerprints and ciphers derived from the site's secret keys."""

import base64
import functools
import hmac
from collections.abc import Iterable

from cryptography.fernet import Fernet, MultiFernet


@functools.cache
def derive(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"casekeep:{purpose}".encode(), "sha256")


def fingerprint(secret: str) -> str:
    """Names a key, in the database and in messages."""
    return derive(secret, "fingerprint").hex()[:12]


def cipher(secrets: Iterable[str]) -> MultiFernet:
    """A cipher that encrypts under the first key, and decrypts under any."""
    return MultiFernet([Fernet(base64.urlsafe_b64encode(derive(secret, "at rest"))) for secret in secrets])
