import secrets
from argparse import ArgumentParser
from typing import Any

from core.actions.actors import Access, add_person
from core.management.base import ActionCommand
from core.management.passwords import ask_for_password
from core.models import Actor
from core.rules.roles import OF_PEOPLE


class Command(ActionCommand):
    help = "Add a person. On a terminal it asks for a password; elsewhere it makes one and prints it once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        repeatable: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
        parser.add_argument("name", help="the name that they sign in with")
        parser.add_argument("--role", required=True, help=f"any of {', '.join(OF_PEOPLE)}", **repeatable)
        parser.add_argument("--workflow", help="limit them to these workflows", **repeatable)
        parser.add_argument("--purpose", help="limit them to content kept for these purposes", **repeatable)
        parser.add_argument("--group", help="specialist groups that they belong to", **repeatable)
        parser.add_argument("--email", default="", help="for notices and password resets")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        access = Access(
            roles=options["role"],
            workflows=options["workflow"],
            purposes=options["purpose"],
            groups=options["group"],
            email=options["email"],
        )
        chosen = ask_for_password(self.stdout, Actor(name=name, email=access.email))
        password = chosen or secrets.token_urlsafe(12)
        person = add_person(name=name, access=access, password=password, by=None)
        self.stdout.write(f"Added {person.name} as {', '.join(person.roles)}.")
        if not chosen:
            self.stdout.write(f"Password, shown only now: {password}")
