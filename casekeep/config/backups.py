"""The settings of backups, from the environment."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from pyrage import RecipientError, x25519

DEFAULT_HOURS = 24
MAX_DAYS = 36_500


@dataclass(frozen=True)
class Schedule:
    folder: Path
    every: timedelta
    kept_for: timedelta


def parse_recipients(text: str, *, source: str) -> list[str]:
    """The age public keys in a list. An error never quotes one, since it may be the private key by mistake."""
    recipients = text.replace(",", " ").split()
    try:
        return [str(x25519.Recipient.from_str(each)) for each in recipients]
    except RecipientError:
        raise ImproperlyConfigured(
            f"{source} takes public keys that start with age1, as `casekeep make_backup_key` prints."
        ) from None


def parse_schedule(environment: Mapping[str, str], *, recipients: list[str], days: int | None) -> Schedule | None:
    """The schedule, or None if no folder is set."""
    if not (folder := environment.get("CASEKEEP_BACKUP_FOLDER")):
        return None
    hours = environment.get("CASEKEEP_BACKUP_HOURS") or str(DEFAULT_HOURS)
    if not Path(folder).is_absolute():
        raise ImproperlyConfigured("CASEKEEP_BACKUP_FOLDER must be a full path, such as /backups.")
    if not recipients:
        raise ImproperlyConfigured(
            "Scheduled backups are always encrypted, so CASEKEEP_BACKUP_FOLDER needs a public key in "
            "CASEKEEP_BACKUP_RECIPIENTS. To make one, unset the folder and run `casekeep make_backup_key FILE`."
        )
    if days is None or not 1 <= days <= MAX_DAYS:
        raise ImproperlyConfigured(
            f"Set CASEKEEP_BACKUP_DAYS to the days for which scheduled backups are kept, from 1 to {MAX_DAYS}."
        )
    if not (hours.isdecimal() and 1 <= int(hours) < days * 24):
        raise ImproperlyConfigured(
            f"CASEKEEP_BACKUP_HOURS must be a whole number from 1 to {days * 24 - 1}, "
            "so that there is a newer backup before CASEKEEP_BACKUP_DAYS ends the last one."
        )
    return Schedule(Path(folder), every=timedelta(hours=int(hours)), kept_for=timedelta(days=days))
