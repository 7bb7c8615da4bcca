from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError

from casekeep.config.backups import parse_recipients
from casekeep.operations.backup.saving import save
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Write the database, the secret keys and the erasure ledger to one file. Casekeep can keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the file to write; one that is already there is replaced")
        recipient = "a public key to encrypt to, instead of CASEKEEP_BACKUP_RECIPIENTS; may be repeated"
        parser.add_argument("--recipient", action="append", default=[], metavar="KEY", help=recipient)

    def handle(self, *args: Any, file: Path, recipient: list[str], **options: Any) -> None:
        given = parse_recipients(" ".join(recipient), source="--recipient")
        if recipient and not given:
            raise CommandError("--recipient is empty. Give it a public key that starts with age1.")
        recipients = given or settings.BACKUP_RECIPIENTS
        try:
            made_at = save(file, recipients=recipients).made_at
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror or error}.") from None
        self.stdout.write(f"Backed up to {file}, as of {made_at:%Y-%m-%d %H:%M:%S} UTC.")
        if recipients:
            self.stdout.write(f"It is encrypted to {', '.join(recipients)}.")
        else:
            self.stdout.write("It holds all content and the secret keys, and is not encrypted. Keep it safe.")
