from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from casekeep.operations.backup import ledger_check, replay
from casekeep.operations.embedded.errors import CannotRun
from core import journal, ledger
from core.management.base import ActionCommand
from core.models import Event, Stream
from retention.queries import integrity

SHOWN = 20


class Command(ActionCommand):
    help = "Check every journal chain, all content that is still kept, and that the ledger and the database agree."

    def add_arguments(self, parser: ArgumentParser) -> None:
        further = "another machine's part of the erasure ledger; may be repeated"
        parser.add_argument("--ledger", type=Path, action="append", default=[], metavar="FILE", help=further)

    def handle(self, *args: Any, **options: Any) -> None:
        # Behind a pooler, only a transaction can read the journal a part at a time.
        with transaction.atomic():
            faults = list(islice(chain(journal.faults(), integrity.faults()), SHOWN))
        if faults:
            faults.insert(0, "The journal does not verify. Compare it with a backup.")
        if faults := [*faults, *self._ledger_faults(options["ledger"])]:
            raise CommandError("\n".join(faults))
        self.stdout.write(f"All {Stream.objects.count()} chains verify ({Event.objects.count()} events).")

    def _ledger_faults(self, others: list[Path]) -> Iterator[str]:
        if ledger_check.database_is_behind():
            yield "The database is behind its ledger, so it has been put back in time. Run `casekeep finish_restore`."
        # The database first: whatever it calls written is in the file by then.
        written, here = ledger.written(), ledger_check.expected_entries()
        try:
            found = replay.read_own() | replay.read(others)
        except CannotRun as error:
            yield str(error)
            return
        if lost := here.keys() - found.keys():
            yield f"{ledger_check.describe_loss(len(lost))} Put it back, or mend it with `casekeep mend_ledger`."
        elif elsewhere := written.keys() - found.keys():
            note = f"Ledger entries that were written to another file: {len(elsewhere):,}. To check it, add --ledger."
            self.stderr.write(note, style_func=str)
