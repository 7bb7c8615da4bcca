from argparse import ArgumentParser
from typing import Any

from core.actions.actors import named
from core.actions.tokens import issue_token
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Print a new API token for a person or an agent, and nothing else."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the person or agent")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        _, secret = issue_token(actor=named(name), by=None)
        self.stdout.write(secret)
