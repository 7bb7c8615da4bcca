import os
from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import CommandError
from django.utils import timezone

from cases.views.packet import as_html
from cases.views.sight import CASE_READERS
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
            with TemporaryDirectory(dir=file.parent, prefix=".outage-packet-") as folder:
                draft = Path(folder, "packet.html")
                draft.touch(mode=0o600)
                with draft.open("w", encoding="utf-8") as out:
                    out.writelines(as_html(person, timezone.get_current_timezone()))
                    out.flush()
                    os.fsync(out.fileno())
                draft.replace(file)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror or error}.") from None
        self.stdout.write(f"Wrote {file} for {person.name}. It holds personal data, and is not encrypted.")
