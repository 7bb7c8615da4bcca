from argparse import ArgumentParser
from typing import Any

from core.actions.actors import Access, add_agent, named
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Add an agent."

    def add_arguments(self, parser: ArgumentParser) -> None:
        several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
        parser.add_argument("name")
        parser.add_argument("--operator", help="the person who runs it, and so may not approve its proposals")
        parser.add_argument("--provider", default="", help="whose model it runs on")
        parser.add_argument("--role", help="source, to let it say which version of a source is current", **several)
        parser.add_argument("--workflow", help="limit it to these workflows", **several)
        parser.add_argument("--purpose", help="limit it to content kept for these purposes", **several)

    def handle(self, *args: Any, name: str, **given: Any) -> None:
        access = Access(
            roles=given["role"],
            workflows=given["workflow"],
            purposes=given["purpose"],
            operator=named(given["operator"]) if given["operator"] else None,
            provider=given["provider"],
        )
        agent = add_agent(name=name, access=access, by=None)
        self.stdout.write(f"Added the agent {agent.name}. Give it a token with add_token.")
