from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from casekeep.management.restores import RestoreCommand, add_backup_arguments
from casekeep.operations.backup import archive, encryption
from casekeep.operations.backup.restoring import ACCEPT_LOSS, restore


class Command(RestoreCommand):
    help = "Replace all data with a backup's, replay the ledger, and freeze dispatch and expiry."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_backup_arguments(parser)
        loss = "go on though this home's ledger was deleted or cut, with the database's copy of it"
        parser.add_argument(ACCEPT_LOSS, action="store_true", dest="accept_loss", help=loss)
        super().add_arguments(parser)

    def handle(
        self, *args: Any, file: Path, key: Path | None, ledger: list[Path], accept_loss: bool, **options: Any
    ) -> None:
        with archive.reading(file, encryption.read_keys(key)) as backup:
            self.confirm("This replaces every case here, and forgets all done since the backup.")
            done = restore(backup, ledgers=ledger, accept_loss=accept_loss)
        self.stdout.write(f"Restored the backup of {done.made_at:%Y-%m-%d %H:%M:%S} UTC.")
        self.report(done)
