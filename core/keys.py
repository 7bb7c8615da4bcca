"""Keyed hashes. They let content be looked up and compared without being kept, and are all derived from the secret."""

import functools
import hmac

from django.conf import settings

PSEUDONYM_LENGTH = 32


def pseudonym(purpose: str, *parts: str) -> str:
    """The hash to store."""
    return _hash(settings.SECRET_KEY, purpose, parts)


def pseudonyms(purpose: str, *parts: str) -> list[str]:
    """The hashes to look for: under the current secret, then under each retired one."""
    return [_hash(secret, purpose, parts) for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)]


@functools.cache
def derive(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"casekeep:{purpose}".encode(), "sha256")


def _hash(secret: str, purpose: str, parts: tuple[str, ...]) -> str:
    # Each part carries its length, so that ("ab", "c") and ("a", "bc") differ.
    message = "".join(f"{len(part)}:{part}" for part in parts).encode(errors="surrogatepass")
    return hmac.digest(derive(secret, purpose), message, "sha256").hex()[:PSEUDONYM_LENGTH]
