from typing import Any

from django.core.management.base import BaseCommand, CommandError

from core.errors import Problem


class ActionCommand(BaseCommand):
    """A command that turns a `Problem` into one message and a non-zero exit."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Problem as problem:
            raise CommandError(problem.detail) from None
