from typing import Any

from django.core.management.base import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Not used: Casekeep has roles, and no superusers. See add_user."

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("Casekeep has no superusers. Run: casekeep add_user NAME --role admin")
