import json
from argparse import ArgumentParser
from typing import Any

from casekeep.integrations.policyfile.exporting import export_policy
from casekeep.integrations.policyfile.format import json_schema
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Print the workflows and destinations as YAML, with every credential masked."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("workflows", metavar="WORKFLOW", nargs="*", help="Only these, and no destination.")
        parser.add_argument("--schema", action="store_true", help="Print the file's JSON Schema instead.")

    def handle(self, *args: Any, workflows: list[str], schema: bool, **options: Any) -> None:
        self.stdout.write(json.dumps(json_schema(), indent=2) if schema else export_policy(workflows))
