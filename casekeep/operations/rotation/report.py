"""What still depends on each key, and so whether it can be dropped."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.core import signing

from casekeep.operations.rotation import sealed
from core import keyring
from core.db import clock
from core.models import SiteKey
from core.rules.key_derivation import fingerprint

RUN = "Run `casekeep rotate_keys`."
HASHES = "slots, repeat windows, refusals, references, subjects and erasure markers"


def lines() -> Iterator[str]:
    keys, missing = keyring.unlock()
    rows, encrypted, given = SiteKey.objects.in_bulk(), sealed.count_by_key(keys), keyring.configured()
    for key in keys:
        name, secrets = fingerprint(key), _listed(encrypted[key])
        row = rows.get(name)
        if row and row.in_use:
            yield f"Key {name} is in use. Encrypted under it: {secrets}."
        elif key == settings.SECRET_KEY:
            yield f"Key {name} is CASEKEEP_SECRET_KEY, and is not in use yet. {RUN}"
        elif encrypted[key] or (row and not row.sealed):
            yield f"Key {name} is still needed, for {HASHES}. Encrypted under it: {secrets}. {RUN}"
        elif key in given:
            yield f"Key {name} is retired, and can be dropped now. Sign-ins that will end with it: {_sign_ins(key)}."
        else:
            yield f"Key {name} is retired. The database keeps it, encrypted, to find earlier {HASHES}."
    for name in missing:
        yield f"Key {name} is missing. Put it in CASEKEEP_RETIRED_KEYS."
    if encrypted[None]:
        yield f"No key here opens these, so enter them again: {_listed(encrypted[None])}."


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.items()) or "nothing"


def _sign_ins(key: str) -> int:
    signer, count = signing.TimestampSigner(key=key, salt=SessionStore().key_salt, fallback_keys=[]), 0
    for data in Session.objects.filter(expire_date__gt=clock.now()).values_list("session_data", flat=True).iterator():
        with suppress(signing.BadSignature):
            signer.unsign(data)
            count += 1
    return count
