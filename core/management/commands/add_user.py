import secrets
from argparse import ArgumentParser
from typing import Any

from core.actions.actors import Access, add_person
from core.management.base import ActionCommand
from core.management.passwords import ask_for_password


class Command(ActionCommand):
    help = "Add a person. On a terminal it asks for a password; elsewhere it makes one and prints it once."

    def add_arguments(self, parser: ArgumentParser) -> None:
        several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
        parser.add_argument("name")
        parser.add_argument("--role", required=True, help="reviewer, privacy, manager, admin or source", **several)
        parser.add_argument("--workflow", help="limit them to these workflows", **several)
        parser.add_argument("--purpose", help="limit them to content kept for these purposes", **several)
        parser.add_argument("--group", help="specialist groups that they belong to", **several)
        parser.add_argument("--email", default="")

    def handle(self, *args: Any, name: str, **given: Any) -> None:
        access = Access(
            roles=given["role"],
            workflows=given["workflow"],
            purposes=given["purpose"],
            groups=given["group"],
            email=given["email"],
        )
        chosen = ask_for_password(self.stdout)
        password = chosen or secrets.token_urlsafe(12)
        person = add_person(name=name, access=access, password=password, by=None)
        self.stdout.write(f"Added {person.name} as {', '.join(person.roles)}.")
        if not chosen:
            self.stdout.write(f"Password, shown only now: {password}")
