"""The options, confirmation and report that the commands that restore share."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from django.conf import settings
from django.core.management.base import CommandError
from django.urls import reverse

from casekeep.operations.backup.restoring import Restored
from cases.models import Case
from core.management.base import ActionCommand

NO_NEWER_LEDGER = (
    "Warning: no ledger newer than the backup's own was found, so nothing since then could be replayed. Any erasure, "
    "restriction, hold, correction, refusal or ended access since the backup has been undone. If there were any, find "
    "the latest ledger and {retry_advice} with --ledger FILE."
)


def add_backup_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a file made by `casekeep backup`")
    parser.add_argument("--key", type=Path, metavar="FILE", help="its private key, if it is encrypted")


class RestoreCommand(ActionCommand):
    retry_advice = "restore again"

    def add_arguments(self, parser: ArgumentParser) -> None:
        ledger = "a further erasure ledger to replay, such as another machine's; may be repeated"
        parser.add_argument("--ledger", type=Path, action="append", default=[], metavar="FILE", help=ledger)

    def confirm(self, consequence: str) -> None:
        is_asked = sys.stdin and sys.stdin.isatty() and Case.objects.exists()
        if is_asked and input(f"{consequence} Type yes to go on: ").strip().lower() != "yes":
            raise CommandError("Nothing was changed.")

    def report(self, done: Restored) -> None:
        if done.newer_entries:
            self.stdout.write(f"Ledger entries newer than the backup, now replayed: {done.newer_entries}.")
        else:
            self.stderr.write(NO_NEWER_LEDGER.format(retry_advice=self.retry_advice), style_func=str)
        for note in done.notes:
            self.stdout.write(note)
        if done.new_keys:
            self.stdout.write(f"The backup's secret keys are now retired ones, in {settings.RESTORED_KEYS}.")
        self.stdout.write(
            "Approvals and leases are void, and dispatch and expiry are frozen. An administrator reviews what was "
            f"open, and lifts the freeze, at {reverse('lift-freeze', args=[done.freeze.pk])}"
        )
