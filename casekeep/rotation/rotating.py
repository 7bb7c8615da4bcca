"""Putting a new secret key in use while everything runs. Each step is safe to stop at, and to repeat."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import transaction

from casekeep import database
from casekeep.backup.archive import replacing
from casekeep.backup.restoring import keep_keys
from casekeep.embedded.errors import CannotRun
from casekeep.embedded.home import Home
from casekeep.embedded.supervisor import Supervisor
from casekeep.rotation import sealed
from cases.actions import freezes
from core import keyring
from core.actions import rotation

LOST = "A lost secret key was given up. Slots, refusals and erasures from before no longer match: review them."


def rotate(*, alone: bool = False) -> int:
    """How many stored secrets were encrypted again. It is `alone` if no other process has the new key."""
    # It keeps out a second rotation, a backup and a restore.
    with database.schema_lock():
        keyring.reread()
        known, new = keyring.secrets(), settings.SECRET_KEY
        if must_wait := known[0] != new and not alone:
            rotation.announce(new)
            _let_every_process_hear()
        rotation.put_in_use(new, retiring=known)
        if must_wait:
            _let_every_process_hear()
        return sealed.reseal(keyring.secrets())


@contextmanager
def new_home_key() -> Iterator[None]:
    """Replace the key that the home generated. The old one counts as retired until the database has it."""
    home = Home(settings.CASEKEEP_HOME)
    if not (home.key_file.exists() and home.secret_key() == settings.SECRET_KEY):
        raise CannotRun("The key comes from CASEKEEP_SECRET_KEY. Change it there, and run this without --generate.")
    # A running `start` has read the old key, and would stop for want of the new one.
    with Supervisor(home).in_charge():
        keyring.secrets()
        keep_keys([*keyring.restored(), settings.SECRET_KEY])
        settings.SECRET_KEY = secrets.token_urlsafe(48)
        with replacing(home.key_file) as file:
            file.write(f"{settings.SECRET_KEY}\n".encode())
        yield
        Path(settings.RESTORED_KEYS).unlink()


@transaction.atomic
def give_up(fingerprint: str) -> None:
    rotation.forget(fingerprint)
    freezes.freeze(reason=LOST, destination=None, by=None)


def _let_every_process_hear() -> None:
    """Twice as long as any of them goes by what it last read."""
    time.sleep(2 * (settings.KEYRING_SECONDS or 0))
