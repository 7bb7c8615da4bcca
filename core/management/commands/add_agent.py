from argparse import ArgumentParser
from typing import Any

from core.actions.actors import Access, add_agent, named
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Add an agent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        repeatable: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
        parser.add_argument("name", help="the agent's name, which the journal shows")
        parser.add_argument("--operator", help="the person who runs it, and so may not approve its proposals")
        parser.add_argument("--provider", default="", help="whose model it runs on")
        roles = "source, to also say which version of a source is current; intake, to open privacy requests instead"
        parser.add_argument("--role", help=roles, **repeatable)
        parser.add_argument("--workflow", help="limit it to these workflows", **repeatable)
        parser.add_argument("--purpose", help="limit it to content kept for these purposes", **repeatable)

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        access = Access(
            roles=options["role"],
            workflows=options["workflow"],
            purposes=options["purpose"],
            operator=named(options["operator"]) if options["operator"] else None,
            provider=options["provider"],
        )
        agent = add_agent(name=name, access=access, by=None)
        self.stdout.write(f"Added the agent {agent.name}. Give it a token with add_token.")
