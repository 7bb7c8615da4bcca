from argparse import ArgumentParser
from typing import Any
from uuid import UUID

from django.core.management.base import CommandError

from casekeep.integrations.casefile.exporting import export_case
from cases.models import Case
from core.management.base import ActionCommand
from core.models import Actor


class Command(ActionCommand):
    help = "Print a case as a portable case file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("case", metavar="ID", help="The case's UUID, or its number.")
        parser.add_argument("--as", dest="name", metavar="NAME", help="Only what this person or agent may read.")

    def handle(self, *args: Any, **options: Any) -> None:
        by = Actor.objects.filter(name__iexact=options["name"]).first() if options["name"] else None
        if options["name"] is not None and by is None:
            raise CommandError("There is no person or agent of that name.")
        for piece in export_case(case_id=_case_id(options["case"]), by=by):
            self.stdout.write(piece, ending="")


def _case_id(given: str) -> UUID:
    try:
        numbered = given.isdecimal() and len(given) < 19
        return (Case.objects.get(number=int(given)) if numbered else Case.objects.get(pk=UUID(given))).pk
    except (ValueError, Case.DoesNotExist):
        raise CommandError("There is no such case. Give a case's UUID or its number.") from None
