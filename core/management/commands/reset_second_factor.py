from argparse import ArgumentParser
from typing import Any

from core.actions.actors import named
from core.actions.signin import reset_second_factor
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Remove a person's authenticator app and recovery codes, so that their password alone signs them in."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the person")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        person = named(name)
        had_one = reset_second_factor(person=person, by=None)
        self.stdout.write(f"Reset the second factor of {person.name}." if had_one else f"{person.name} has none.")
