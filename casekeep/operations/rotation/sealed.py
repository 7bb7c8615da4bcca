"""Every secret that is stored encrypted, and encrypting them again."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django.db import transaction

from core.models import Webhook
from core.rules.key_derivation import cipher
from reconciliation.models import Connection, Receiver

Change = Callable[[bytes], bytes]


def _whole(value: bytes | memoryview, change: Change) -> bytes:
    return change(bytes(value))


def _second_factor(data: dict[str, Any], change: Change) -> dict[str, Any]:
    return data | {name: change(data[name].encode()).decode() for name in ("secret", "seed") if name in data}


@dataclass(frozen=True)
class Store:
    name: str
    model: Any
    column: str = "sealed"
    # Gives the column's value, with each secret in it passed through the function.
    transform: Callable[[Any, Change], Any] = _whole

    def secrets(self) -> list[bytes]:
        found: list[bytes] = []

        def note(sealed: bytes) -> bytes:
            found.append(sealed)
            return sealed

        for value in self.model.objects.values_list(self.column, flat=True):
            self.transform(value, note)
        return found


STORES = [
    Store("connectors", Connection),
    Store("callback secrets", Receiver),
    Store("webhooks", Webhook),
    Store("second factors", Authenticator, "data", _second_factor),
]


def count_by_key(keys: list[str]) -> dict[str | None, Counter[str]]:
    """Count the secrets encrypted under each key. Those that no key decrypts are counted under None."""
    counts: dict[str | None, Counter[str]] = {key: Counter() for key in (*keys, None)}
    for store in STORES:
        for sealed in store.secrets():
            counts[_key_of(sealed, keys)][store.name] += 1
    return counts


def reencrypt(keys: list[str]) -> int:
    """Re-encrypt every secret under the first key. Each row is locked while it is rewritten, so no edit is lost."""
    done = 0

    def change(sealed: bytes) -> bytes:
        nonlocal done
        if _key_of(sealed, keys) in (keys[0], None):
            return sealed
        done += 1
        return cipher(keys).rotate(sealed)

    for store in STORES:
        for pk in list(store.model.objects.values_list("pk", flat=True)):
            with transaction.atomic():
                row = store.model.objects.filter(pk=pk)
                for value in row.select_for_update(no_key=True).values_list(store.column, flat=True):
                    row.update(**{store.column: store.transform(value, change)})
    return done


def _key_of(sealed: bytes, keys: list[str]) -> str | None:
    for key in keys:
        with suppress(InvalidToken):
            cipher([key]).decrypt(sealed)
            return key
    return None
