from argparse import ArgumentParser
from contextlib import nullcontext
from typing import Any

from casekeep.operations.rotation import key_rotation, report
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = (
        "Put CASEKEEP_SECRET_KEY in use, encrypt the stored secrets again under it, and say which keys can be dropped. "
        "Run it once every process has been given the new key."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        instead = parser.add_mutually_exclusive_group()
        instead.add_argument("--dry-run", action="store_true", help="only say what depends on each key")
        generate = "first replace the key that the home generated; `start` must be stopped"
        instead.add_argument("--generate", action="store_true", help=generate)
        forget = "instead, give up a key that is lost for good, and freeze dispatch"
        instead.add_argument("--forget", metavar="FINGERPRINT", help=forget)

    def handle(self, *args: Any, dry_run: bool, generate: bool, forget: str | None, **options: Any) -> None:
        if forget is not None:
            key_rotation.give_up(forget)
            self.stdout.write(f"{key_rotation.LOST} Dispatch is frozen until an administrator lifts that.")
        elif not dry_run:
            with key_rotation.new_home_key() if generate else nullcontext():
                self.stdout.write(f"Stored secrets encrypted again: {key_rotation.rotate(alone=generate)}.")
        self.stdout.write("\n".join(report.lines()))
