import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from casekeep.operations.backup.encryption import KeyPair
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Make a key pair for backups, and print the public key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a new file, for the private key")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        pair = KeyPair.generate()
        try:
            descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            raise CommandError(f"{file} already exists, and backups may need it. Choose another name.") from None
        with os.fdopen(descriptor, "w") as output:
            output.write(f"# public key: {pair.public}\n{pair.private}\n")
            output.flush()
            os.fsync(descriptor)
        self.stdout.write(pair.public)
        advice = f"Put that in CASEKEEP_BACKUP_RECIPIENTS. Keep {file} off the server: no restore works without it."
        self.stderr.write(advice, style_func=str)
