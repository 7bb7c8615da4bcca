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

from core import prepared
from core.errors import Unavailable
from core.rules.keying import cipher, fingerprint

Row = tuple[str, bool, bytes | None]

_READ = "SELECT fingerprint, in_use, sealed FROM core_sitekey ORDER BY in_use DESC, fingerprint"
_REGISTER = """
INSERT INTO core_sitekey (fingerprint, in_use) SELECT name, place = 1
FROM unnest(%s::text[]) WITH ORDINALITY AS given (name, place) WHERE NOT EXISTS (SELECT FROM core_sitekey)
ON CONFLICT DO NOTHING
"""

_held: tuple[float, list[str]] = 0.0, []


class KeyMissing(Unavailable):
    def __init__(self, fingerprints: Iterable[str]) -> None:
        super().__init__(
            f"The database was written under a secret key that this process was not given ({', '.join(fingerprints)}). "
            "Without it, a duplicate or an erased person would go unnoticed. An administrator must put it in "
            "CASEKEEP_SECRET_KEY or CASEKEEP_RETIRED_KEYS. If it is lost for good, see `casekeep rotate_keys --help`."
        )


def secrets() -> list[str]:
    """The key in use, then every other."""
    global _held
    if settings.KEYRING_SECONDS is None:
        return configured()
    if (now := time.monotonic()) >= _held[0]:
        found, missing = unlock(prepared.rows(_READ) or _register())
        if missing:
            raise KeyMissing(missing)
        _held = now + settings.KEYRING_SECONDS, found
    return _held[1]


def reread() -> None:
    global _held
    _held = 0.0, _held[1]


def configured() -> list[str]:
    return list(dict.fromkeys([settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS, *restored()]))


def restored() -> list[str]:
    """Read each time, since a restore can add to them while this process runs."""
    try:
        return list(json.loads(Path(settings.RESTORED_KEYS).read_bytes()))
    except FileNotFoundError:
        return []


def unlock(rows: list[Row] | None = None) -> tuple[list[str], list[str]]:
    """The keys that this process can get, with the one in use first, and the fingerprints of those that it cannot."""
    rows, given = prepared.rows(_READ) if rows is None else rows, configured()
    had = {fingerprint(secret): secret for secret in given}
    for name, _, sealed in rows:
        if sealed and name not in had:
            with suppress(InvalidToken):
                had[name] = cipher(given).decrypt(bytes(sealed)).decode()
    listed = [had[name] for name, _, _ in rows if name in had]
    return list(dict.fromkeys([*listed, *given])), [name for name, _, _ in rows if name not in had]


def _register() -> list[Row]:
    """The first process to need a key says which. It has its own connection, since the caller's may roll back."""
    with closing(connection.copy()) as own, own.cursor() as cursor:
        cursor.execute(_REGISTER, [[fingerprint(secret) for secret in configured()]])
        cursor.execute(_READ)
        return list(cursor.fetchall())
