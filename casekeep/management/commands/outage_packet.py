from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.utils import timezone

from casekeep.operations.backup.archive import replacing
from cases.views.case_page import CASE_READERS
from cases.views.packet import render_packet
from core.actions.actors import named
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Write the open cases to one HTML file that can be read while Casekeep is down."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="the file to write; it is replaced only by a complete packet")
        parser.add_argument("--reader", required=True, help="the person whose access decides what it holds")

    def handle(self, *args: Any, file: Path, reader: str, **options: Any) -> None:
        person = named(reader)
        if not (person.is_active and person.has(*CASE_READERS)):
            raise CommandError(f"{person.name} cannot read cases. Name an active reviewer, manager or privacy officer.")
        try:
            # An outage may begin halfway through, and must leave the last packet whole.
            with replacing(file) as out:
                out.writelines(part.encode() for part in render_packet(person, timezone.get_current_timezone()))
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror or error}.") from None
        self.stdout.write(f"Wrote {file} for {person.name}. It holds personal data, and is not encrypted.")
