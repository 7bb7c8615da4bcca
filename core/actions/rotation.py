"""Changing which keys the database is written under."""

from collections.abc import Sequence

from core import journal, keyring
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Invalid
from core.models import SiteKey
from core.rules.key_derivation import cipher, fingerprint

LOCK = "site keys"


def announce(secret: str) -> None:
    """Register a new key, so that any process that lacks it stops. Nothing is written under it yet."""
    SiteKey.objects.get_or_create(fingerprint=fingerprint(secret))


@action
def put_in_use(secret: str, *, retiring: Sequence[str]) -> None:
    """Make `secret` the key in use. Retired keys are stored encrypted under it, so a process needs no other."""
    now, name = lock_names([LOCK]), fingerprint(secret)
    changed = SiteKey.objects.filter(in_use=True).exclude(pk=name).update(in_use=False)
    SiteKey(name, in_use=True).save()
    for other in set(retiring) - {secret}:
        SiteKey(fingerprint(other), sealed=cipher([secret]).encrypt(other.encode())).save()
    if changed:
        journal.append(journal.ADMINISTRATION, "key.rotated", by=None, at=now, key=name)
    keyring.reread()


@action
def forget(name: str) -> None:
    """Give up a key that is lost."""
    lock_names([LOCK])
    found, missing = keyring.unlock()
    if name not in missing:
        raise Invalid({"--forget": f"That is not a missing key. Missing: {', '.join(missing) or 'none'}."})
    SiteKey.objects.filter(pk=name).delete()
    put_in_use(found[0], retiring=found)
    journal.append(journal.ADMINISTRATION, "key.forgotten", by=None, at=clock.now(), key=name)
