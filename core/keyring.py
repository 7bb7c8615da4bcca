"""Which secret keys this process hashes and encrypts with.

The database says which key is in use, so replicas that were given different keys still write alike. It also lists
every key that it was written under. A process that lacks one stops, since its lookups would miss in silence.
"""

import json
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import connection

from core.db import prepared
from core.errors import Unavailable
from core.rules.key_derivation import cipher, fingerprint

Row = tuple[str, bool, bytes | None]

_READ = "SELECT fingerprint, in_use, sealed FROM core_sitekey ORDER BY in_use DESC, fingerprint"
_REGISTER = """
INSERT INTO core_sitekey (fingerprint, in_use) SELECT name, place = 1
FROM unnest(%s::text[]) WITH ORDINALITY AS given (name, place) WHERE NOT EXISTS (SELECT FROM core_sitekey)
ON CONFLICT DO NOTHING
"""

# When the cached keys expire, and the keys.
_cache: tuple[float, list[str]] = 0.0, []


class KeyMissing(Unavailable):
    def __init__(self, fingerprints: Iterable[str]) -> None:
        super().__init__(
            f"The database was written under a secret key that this process was not given ({', '.join(fingerprints)}). "
            "Without it, a duplicate or an erased person would go unnoticed. An administrator must put it in "
            "CASEKEEP_SECRET_KEY or CASEKEEP_RETIRED_KEYS. If it is lost for good, see `casekeep rotate_keys --help`."
        )


def secrets() -> list[str]:
    """All the secret keys, with the one in use first. Raises `KeyMissing` if the database needs another."""
    global _cache
    if settings.KEYRING_SECONDS is None:
        return configured()
    if (now := time.monotonic()) >= _cache[0]:
        _cache = now + settings.KEYRING_SECONDS, _require_all(prepared.rows(_READ) or _register())
    return _cache[1]


def secrets_while_migrating() -> list[str]:
    """Like `secrets`, but it registers none: that takes a second connection, which a restore's locks would stop."""
    return configured() if settings.KEYRING_SECONDS is None else _require_all(prepared.rows(_READ))


def _require_all(rows: list[Row]) -> list[str]:
    found, missing = unlock(rows)
    if missing:
        raise KeyMissing(missing)
    return found


def reread() -> None:
    """Expire this process's cached keys."""
    global _cache
    _cache = 0.0, _cache[1]


def configured() -> list[str]:
    return list(dict.fromkeys([settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS, *restored()]))


def restored() -> list[str]:
    """The keys that came with restored backups. Not cached, since a restore can add to them at any time."""
    try:
        return list(json.loads(Path(settings.RESTORED_KEYS).read_bytes()))
    except FileNotFoundError:
        return []


def unlock(rows: list[Row] | None = None) -> tuple[list[str], list[str]]:
    """The keys that this process can get, with the one in use first, and the fingerprints of those that it cannot."""
    rows, given = prepared.rows(_READ) if rows is None else rows, configured()
    available = {fingerprint(secret): secret for secret in given}
    for name, _, sealed in rows:
        if sealed and name not in available:
            with suppress(InvalidToken):
                available[name] = cipher(given).decrypt(bytes(sealed)).decode()
    listed = [available[name] for name, _, _ in rows if name in available]
    return list(dict.fromkeys([*listed, *given])), [name for name, _, _ in rows if name not in available]


def _register() -> list[Row]:
    """Record this process's keys in a database that has none, on a new connection: the caller's may roll back."""
    with closing(connection.copy()) as own, own.cursor() as cursor:
        cursor.execute(_REGISTER, [[fingerprint(secret) for secret in configured()]])
        cursor.execute(_READ)
        return list(cursor.fetchall())
