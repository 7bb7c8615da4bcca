from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from casekeep.backup.saving import save
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Write the database, the secret keys and the erasure ledger to one file. Casekeep can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the file to write; one that is already there is replaced")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        try:
            made_at = save(file).made_at
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror or error}.") from None
        self.stdout.write(
            f"Backed up to {file}, as of {made_at:%Y-%m-%d %H:%M:%S} UTC.\n"
            "It holds all content and the secret keys, and is not encrypted. Keep it safe."
        )
