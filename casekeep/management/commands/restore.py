import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.urls import reverse

from casekeep.backup.restoring import restore
from cases.models import Case
from core.management.base import ActionCommand

NO_NEWER_LEDGER = (
    "Warning: no ledger newer than the backup's own was found. If anything was erased, restricted or held since the "
    "backup, that has been undone. In that case, find the latest ledger and restore again with --ledger FILE."
)


class Command(ActionCommand):
    help = "Replace all data with a backup's, repeat the erasures made since, and freeze dispatch and expiry."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file made by `casekeep backup`")
        ledger = "a further erasure ledger to replay, such as another machine's; may be repeated"
        parser.add_argument("--ledger", type=Path, action="append", default=[], metavar="FILE", help=ledger)

    def handle(self, *args: Any, file: Path, ledger: list[Path], **options: Any) -> None:
        if sys.stdin and sys.stdin.isatty() and Case.objects.exists():
            answer = input("This replaces every case here, and forgets all done since the backup. Type yes to go on: ")
            if answer.strip().lower() != "yes":
                raise CommandError("Nothing was changed.")
        done = restore(file, ledgers=ledger)
        self.stdout.write(f"Restored the backup of {done.made_at:%Y-%m-%d %H:%M:%S} UTC.")
        if done.newer_entries:
            self.stdout.write(f"Ledger entries newer than the backup, now replayed: {done.newer_entries}.")
        else:
            self.stderr.write(NO_NEWER_LEDGER, style_func=str)
        if done.new_keys:
            self.stdout.write(
                f"The backup's secret keys are now in {settings.RESTORED_KEYS}. "
                "Copy that file into the home of every other machine that uses this database."
            )
        self.stdout.write(
            "Approvals and leases are void, and dispatch and expiry are frozen. An administrator reviews what was "
            f"open, and lifts the freeze, at {reverse('lift-freeze', args=[done.freeze.pk])}"
        )
