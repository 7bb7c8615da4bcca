"""Keyed hashes. They let content be looked up and compared without being kept, and are all derived from the secret."""

import functools
import hmac
import json
from pathlib import Path

from django.conf import settings

PSEUDONYM_LENGTH = 32


def pseudonym(purpose: str, *parts: str) -> str:
    """The hash to store."""
    return _hash(settings.SECRET_KEY, purpose, parts)


def pseudonyms(purpose: str, *parts: str) -> list[str]:
    """The hashes to look for: under the current secret, then under each retired one."""
    return [_hash(secret, purpose, parts) for secret in secrets()]


def secrets() -> list[str]:
    """The current secret, then the retired ones."""
    return list(dict.fromkeys([settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS, *restored()]))


def restored() -> list[str]:
    """Read each time, since a restore can add to them while this process runs."""
    try:
        return list(json.loads(Path(settings.RESTORED_KEYS).read_bytes()))
    except FileNotFoundError:
        return []


@functools.cache
def derive(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"casekeep:{purpose}".encode(), "sha256")


def _hash(secret: str, purpose: str, parts: tuple[str, ...]) -> str:
    # Each part carries its length, so that ("ab", "c") and ("a", "bc") differ.
    message = "".join(f"{len(part)}:{part}" for part in parts).encode(errors="surrogatepass")
    return hmac.digest(derive(secret, purpose), message, "sha256").hex()[:PSEUDONYM_LENGTH]


def cache_key(key: str, prefix: str, version: int) -> str:
    """Sign-in's keys hold network addresses and used codes, which need not be readable in the database."""
    return pseudonym("cache", prefix, str(version), key)
