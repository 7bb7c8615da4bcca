from pathlib import Path
from typing import Any

from casekeep.management.restores import RestoreCommand
from casekeep.operations import database
from casekeep.operations.backup import restoring


class Command(RestoreCommand):
    help = (
        "After the database was put back by other means, such as point-in-time recovery: repeat the erasures made "
        "since, void approvals and leases, and freeze dispatch and expiry."
    )
    retry_advice = "run finish_restore again"

    def handle(self, *args: Any, ledger: list[Path], **options: Any) -> None:
        self.confirm("This ends every approval, lease and sign-in, and freezes dispatch.")
        with database.schema_lock():
            done = restoring.finish(ledgers=ledger)
        self.stdout.write(f"The last act in the database is from {done.made_at:%Y-%m-%d %H:%M:%S} UTC.")
        self.report(done)
