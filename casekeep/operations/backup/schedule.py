"""The `backups` job, which makes, checks and deletes scheduled backups."""

from datetime import datetime, timedelta

from django.conf import settings

from casekeep.config.backups import Schedule
from casekeep.operations import database
from casekeep.operations.backup import checking, saving
from casekeep.operations.backup.encryption import KeyPair
from casekeep.operations.backup.folder import Folder
from casekeep.operations.embedded.errors import CannotRun
from core import jobs
from core.db import clock
from core.models import BackupState

JOB = "backups"
LOCK = int.from_bytes(b"ckbackup")
FIRST_RETRY = timedelta(minutes=5)
MAX_DOUBLINGS = 10


def register() -> None:
    """Each step has a thread of its own, so a long backup or a stalled disk delays no other work."""
    jobs.add(JOB)
    jobs.register(JOB, work=back_up, due=lambda now: int(is_due(now)), threads=1)
    jobs.register(JOB, work=rotate, threads=1)


def is_due(now: datetime) -> bool:
    state, every = BackupState.current(), _schedule().every
    if state.tries and state.tried_at:
        return now >= state.tried_at + min(every, FIRST_RETRY * 2 ** min(state.tries - 1, MAX_DOUBLINGS))
    return state.good_at is None or now >= state.good_at + every


def back_up() -> int:
    if not is_due(clock.now()):
        return 0
    with database.advisory_lock(LOCK, wait=False) as held:
        # Again, since another worker may have just finished.
        if not (held and is_due(now := clock.now())):
            return 0
        # Counted first, so that a backup that kills its worker is not tried again at once.
        BackupState.record(tried_at=now, tries=BackupState.current().tries + 1)
        try:
            size = _make_and_check(now)
        except Exception as error:
            BackupState.record(tried_at=clock.now(), error=_explain(error))
            raise
        BackupState.record(good_at=now, good_bytes=size, tries=0, error="")
    return 1


def rotate() -> int:
    folder = _folder()
    expired = folder.expired(now=clock.now(), kept_for=_schedule().kept_for)
    try:
        for each in expired:
            each.path.unlink(missing_ok=True)
    finally:
        oldest_at = min((each.made_at for each in folder.files()), default=None)
        if oldest_at != BackupState.current().oldest_at:
            BackupState.record(oldest_at=oldest_at)
    return len(expired)


def _make_and_check(now: datetime) -> int:
    """Return the file's size.

    The server has no private key, so the file is also encrypted to one that is made for this check and never stored.
    """
    folder, one_time, verified = _folder(), KeyPair.generate(), False
    with folder.drafting() as draft:
        saving.save(draft, recipients=[*settings.BACKUP_RECIPIENTS, one_time.public])
        size = draft.stat().st_size
        try:
            checking.check(draft, [one_time.private])
            verified = True
        finally:
            # The fault may be the check's, and a doubtful backup is better than none.
            folder.keep(draft, made_at=now, verified=verified)
    return size


def _explain(error: Exception) -> str:
    """For the status page. Other errors' messages could quote content."""
    if isinstance(error, CannotRun):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}. Check CASEKEEP_BACKUP_FOLDER and the worker's home."
    return f"It ended in an error ({type(error).__name__}). The worker's log says where."


def _schedule() -> Schedule:
    assert settings.BACKUP_SCHEDULE, "The job is registered only when there is a schedule."
    return settings.BACKUP_SCHEDULE


def _folder() -> Folder:
    return Folder(_schedule().folder, checking.installation_id())
