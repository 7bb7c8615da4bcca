"""The process that `checking` starts. Its database is the scratch one."""

import logging
import sys
from itertools import chain
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from casekeep.operations import database
from casekeep.operations.backup import archive, restoring
from casekeep.operations.backup.archive import Archive
from casekeep.operations.embedded.errors import CannotRun
from cases.models import Case
from core import journal, keyring
from core.models import Event
from retention.queries import integrity

logger = logging.getLogger(__name__)


def main() -> None:
    """Check the file that the argument names, with the keys on standard input. The verdict quotes no content."""
    try:
        with archive.reading(Path(sys.argv[1]), sys.stdin.read().split()) as backup:
            # With its secret keys already known, the restore writes none of them to the scratch home.
            settings.SECRET_KEY_FALLBACKS = backup.keys
            database.migrate()
            keyring.secrets()
            print(restore_and_verify(backup))
    except CannotRun as error:
        print(error)
        sys.exit(1)
    except Exception as error:
        logger.exception("The backup could not be restored.")
        print(f"The backup could not be restored ({type(error).__name__}). The log says where.")
        sys.exit(1)


@transaction.atomic
def restore_and_verify(backup: Archive) -> str:
    """Nothing is committed, so PostgreSQL discards the content even if this process is killed."""
    restoring.restore(backup)
    connection.check_constraints()
    if fault := next(chain(journal.faults(), integrity.faults()), None):
        raise CannotRun(f"The backup restores, but its journal does not verify. {fault}")
    made_at = backup.manifest.made_at
    # The restore has added events of its own.
    verdict = (
        f"The backup of {made_at:%Y-%m-%d %H:%M:%S} UTC restores and verifies. "
        f"Cases: {Case.objects.count():,}. Events: {Event.objects.filter(at__lte=made_at).count():,}."
    )
    transaction.set_rollback(True)
    return verdict
