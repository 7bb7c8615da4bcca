"""How scheduled backups are doing, for the status page and the metrics."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings

from casekeep.config.backups import Schedule
from core.models import BackupState

# A backup's age counts from its start, so the next one needs time to be made and checked.
LATE_AFTER_INTERVALS = 1.5


@dataclass(frozen=True)
class BackupStatus:
    schedule: Schedule
    state: BackupState
    now: datetime

    @property
    def age(self) -> timedelta | None:
        """The age of the last good backup, if there is one."""
        return self.now - self.state.good_at if self.state.good_at else None

    @property
    def is_late(self) -> bool:
        return self.age is None or self.age > self.schedule.every * LATE_AFTER_INTERVALS

    @property
    def is_kept_too_long(self) -> bool:
        """Whether a file has outlived the time that erasure certificates give."""
        return self.state.oldest_at is not None and self.state.oldest_at + self.schedule.kept_for < self.now


def current(now: datetime) -> BackupStatus | None:
    """None if backups are not scheduled."""
    schedule = settings.BACKUP_SCHEDULE
    return BackupStatus(schedule, BackupState.current(), now) if schedule else None
