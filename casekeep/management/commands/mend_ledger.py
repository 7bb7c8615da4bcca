from typing import Any

from casekeep.operations.backup import replay
from core import ledger
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Add to the erasure ledger every entry that it lacks, from the database's copy."

    def handle(self, *args: Any, **options: Any) -> None:
        kept, found = ledger.in_database(), replay.read_own()
        lost = {id: entry for id, entry in kept.items() if id not in found}
        ledger.add_to_file(lost)
        ledger.mark_as_written(lost)
        self.stdout.write(f"Entries written again to {ledger.path()}: {len(lost):,}.")
