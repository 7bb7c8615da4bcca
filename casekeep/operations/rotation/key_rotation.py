"""Putting a new secret key in use while everything runs. Each step is safe to stop at, and to repeat."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import transaction

from casekeep.operations import database
from casekeep.operations.backup.archive import replacing
from casekeep.operations.backup.restoring import keep_keys
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.supervisor import Supervisor
from casekeep.operations.rotation import sealed
from cases.actions import freezes
from core import keyring
from core.actions import rotation

LOST = "A lost secret key was given up. Slots, refusals and erasures from before no longer match: review them."


def rotate(*, alone: bool = False) -> int:
    """Put the new key in use, and return how many secrets were re-encrypted. `alone`: no other process is running."""
    # It keeps out a second rotation, a backup and a restore.
    with database.schema_lock():
        keyring.reread()
        known, new = keyring.secrets(), settings.SECRET_KEY
        if must_wait := known[0] != new and not alone:
            rotation.announce(new)
            _wait_for_other_processes()
        rotation.put_in_use(new, retiring=known)
        if must_wait:
            _wait_for_other_processes()
        return sealed.reencrypt(keyring.secrets())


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


def _wait_for_other_processes() -> None:
    """Wait until every process's cached list of keys has expired, with a margin."""
    time.sleep(2 * (settings.KEYRING_SECONDS or 0))
