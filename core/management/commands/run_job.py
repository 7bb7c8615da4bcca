from argparse import ArgumentParser
from typing import Any

from core import jobs
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Run a scheduled job now, until nothing is due."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", choices=sorted(jobs.registered()), help="the job")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        jobs.registered()[name].drain()
        self.stdout.write(f"Nothing is due for {name}.")
