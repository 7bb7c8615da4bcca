"""Keyed hashes. They let content be looked up and compared without being kept, and are all derived from the secret."""

import hmac

from django.core import signing

from core import keyring
from core.rules.keying import derive

PSEUDONYM_LENGTH = 32


def pseudonym(purpose: str, *parts: str) -> str:
    """The hash to store."""
    return _hash(keyring.secrets()[0], purpose, parts)


def pseudonyms(purpose: str, *parts: str) -> list[str]:
    """The hashes to look for: under the key in use, then under each other one."""
    return [_hash(secret, purpose, parts) for secret in keyring.secrets()]


def signer(salt: str) -> signing.Signer:
    """For cursors, which any replica must take, however many keys have been retired since."""
    in_use, *others = keyring.secrets()
    return signing.Signer(key=in_use, salt=salt, fallback_keys=list(others))


def _hash(secret: str, purpose: str, parts: tuple[str, ...]) -> str:
    # Each part carries its length, so that ("ab", "c") and ("a", "bc") differ.
    message = "".join(f"{len(part)}:{part}" for part in parts).encode(errors="surrogatepass")
    return hmac.digest(derive(secret, purpose), message, "sha256").hex()[:PSEUDONYM_LENGTH]


def cache_key(key: str, prefix: str, version: int) -> str:
    """Sign-in's keys hold network addresses and used codes, which need not be readable in the database."""
    return pseudonym("cache", prefix, str(version), key)
