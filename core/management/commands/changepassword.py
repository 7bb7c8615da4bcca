"""Replaces Django's command, which writes no journal entry and prompts even without a terminal."""

import secrets
from argparse import ArgumentParser
from typing import Any

from core.actions.actors import named, set_password
from core.management.base import ActionCommand
from core.management.passwords import ask_for_password


class Command(ActionCommand):
    help = "Reset a person's password. On a terminal it asks for one; elsewhere it makes one and prints it once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the person")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        person = named(name)
        chosen = ask_for_password(self.stdout, person)
        password = chosen or secrets.token_urlsafe(12)
        set_password(person=person, password=password, by=None)
        self.stdout.write(f"Changed the password of {person.name}.")
        if not chosen:
            self.stdout.write(f"Password, shown only now: {password}")
