from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from casekeep.integrations.casefile import document
from casekeep.integrations.casefile.importing import import_case
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Bring in a case from a case file. It keeps its UUIDs and its history, and gets a new number."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        imported = import_case(document.read(_read(options["file"])))
        self.stdout.write(
            "\n".join([f"Imported as case {imported.case.number} ({imported.case.pk}).", *imported.notes])
        )


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(document.MAX_BYTES + 1)
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None
