from django.conf import settings

from casekeep.operations.backup import recovery, schedule
from core import jobs, ledger
from core.models import LedgerEntry

jobs.before_every_batch(recovery.catch_up_if_reconnected)
# For a database that was put back with no connection lost.
jobs.register("propagation", work=recovery.catch_up)
jobs.register("propagation", work=ledger.write_pending, rows=lambda now: LedgerEntry.objects.filter(path=""))
if settings.BACKUP_SCHEDULE:
    schedule.register()
