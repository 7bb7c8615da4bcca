from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from casekeep.backup.restoring import restore
from casekeep.management.restores import RestoreCommand


class Command(RestoreCommand):
    help = "Replace all data with a backup's, repeat the erasures made since, and freeze dispatch and expiry."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file made by `casekeep backup`")
        super().add_arguments(parser)

    def handle(self, *args: Any, file: Path, ledger: list[Path], **options: Any) -> None:
        self.confirm("This replaces every case here, and forgets all done since the backup.")
        done = restore(file, ledgers=ledger)
        self.stdout.write(f"Restored the backup of {done.made_at:%Y-%m-%d %H:%M:%S} UTC.")
        self.report(done)
