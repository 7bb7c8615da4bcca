import os
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import psutil
from django.core.management.base import CommandError

from casekeep.integrations.policyfile import reading
from casekeep.integrations.policyfile.applying import apply_policy
from casekeep.integrations.policyfile.format import json_schema
from core.actions.actors import named
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Set workflows and destinations from a YAML file, all or nothing, and print the differences."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", metavar="FILE", help="With -, standard input.")
        parser.add_argument("--dry-run", action="store_true", help="Check it and print the differences. Save nothing.")
        parser.add_argument("--as", dest="name", metavar="NAME", help="The administrator whom the journal names.")

    def handle(self, *args: Any, file: str, dry_run: bool, name: str | None, **options: Any) -> None:
        by, account = None if name is None else named(name), psutil.Process().username()
        try:
            document = reading.read(_read(file), json_schema())
            report = apply_policy(document, environment=os.environ, dry_run=dry_run, by=by, account=account)
        except reading.Refused as refused:
            raise CommandError(f"{file} was not applied.\n{refused.detail}") from None
        for warning in report.warnings:
            self.stderr.write(warning)
        for kind, changes in [("workflow", report.workflows), ("destination", report.destinations)]:
            for changed, change in changes.items():
                heading = f"New {kind} {changed}" if change.is_new else f"{kind.capitalize()} {changed}"
                self.stdout.write("\n  ".join([heading, *change.differences]))
        if report.has_changes:
            self.stdout.write("Dry run: nothing was saved." if dry_run else "Applied.")
        else:
            self.stdout.write("No changes." if document.value else "No changes: the file is empty.")


def _read(file: str) -> bytes:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as stream:
            return stream.read(reading.MAX_BYTES + 1)
    except OSError as error:
        raise CommandError(f"{file} cannot be read: {error.strerror}.") from None
