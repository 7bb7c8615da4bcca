from itertools import chain, islice
from typing import Any

from django.core.management.base import CommandError

from core import journal
from core.management.base import ActionCommand
from core.models import Event, Stream
from retention.queries import integrity

SHOWN = 20


class Command(ActionCommand):
    help = "Check every journal chain, and that all content still kept is what the journal committed to."

    def handle(self, *args: Any, **options: Any) -> None:
        if faults := list(islice(chain(journal.faults(), integrity.faults()), SHOWN)):
            raise CommandError("\n".join(["The journal does not verify. Compare it with a backup.", *faults]))
        self.stdout.write(f"All {Stream.objects.count()} chains verify ({Event.objects.count()} events).")
