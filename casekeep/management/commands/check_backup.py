from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from casekeep.management.restores import add_backup_arguments
from casekeep.operations.backup import archive, checking, encryption
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Restore a backup into a scratch database, and verify it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_backup_arguments(parser)

    def handle(self, *args: Any, file: Path, key: Path | None, **options: Any) -> None:
        keys = encryption.read_keys(key)
        # A wrong key or a damaged file is refused without making a database.
        with archive.reading(file, keys):
            pass
        self.stdout.write(checking.check(file, keys))
