"""A small file beside the ledger that names the latest dispatch. A database that lacks that attempt has gone back."""

import logging
import os
from datetime import datetime
from pathlib import Path
from uuid import UUID

from django.db import transaction

from cases.models import Attempt
from core import ledger

LENGTH = 80

logger = logging.getLogger(__name__)


def path() -> Path:
    return ledger.path().with_name(f"{ledger.path().name}.dispatched")


def note(attempt: Attempt) -> None:
    transaction.on_commit(lambda: _write(f"{attempt.pk} {attempt.dispatched_at.isoformat()}"))


def read() -> tuple[UUID, datetime] | None:
    try:
        attempt, at = path().read_text().split()
        return UUID(attempt), datetime.fromisoformat(at)
    except (OSError, ValueError):
        return None


def _write(text: str) -> None:
    """Overwrite the file in place and at a fixed length, so that writers need no lock."""
    try:
        path().parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path(), os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(text.ljust(LENGTH).encode())
    except OSError as error:
        logger.warning("The latest dispatch could not be noted beside the ledger: %s", error.strerror)
