"""Keyed hashes. They let content be looked up and compared without being kept, and are all derived from the secret."""

import functools
import hmac

from django.core import signing

from core import keyring
from core.rules.key_derivation import derive

PSEUDONYM_LENGTH = 32


def pseudonym(purpose: str, *parts: str) -> str:
    """The hash to store."""
    return pseudonym_under(keyring.secrets()[0], purpose, *parts)


def pseudonyms(purpose: str, *parts: str) -> list[str]:
    """The hashes to look for: under the key in use, then under each other one."""
    return [pseudonym_under(secret, purpose, *parts) for secret in keyring.secrets()]


def signer(salt: str) -> signing.Signer:
    """Signs cursors and form tokens. It accepts every retired key, so that a rotation invalidates none."""
    in_use, *others = keyring.secrets()
    return signing.Signer(key=in_use, salt=salt, fallback_keys=list(others))


def pseudonym_under(secret: str, purpose: str, *parts: str) -> str:
    # Each part carries its length, so that ("ab", "c") and ("a", "bc") differ.
    message = "".join(f"{len(part)}:{part}" for part in parts).encode(errors="surrogatepass")
    hashed = _keyed(secret, purpose).copy()
    hashed.update(message)
    return hashed.hexdigest()[:PSEUDONYM_LENGTH]


@functools.cache
def _keyed(secret: str, purpose: str) -> hmac.HMAC:
    """To be copied. Setting a key up takes several times as long as hashing a name."""
    return hmac.new(derive(secret, purpose), digestmod="sha256")


def cache_key(key: str, prefix: str, version: int) -> str:
    """Hash a cache key. Those of sign-in hold network addresses and used codes, which should not be readable."""
    return pseudonym("cache", prefix, str(version), key)
