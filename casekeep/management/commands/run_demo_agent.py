import time
from typing import Any

from django.core.management import CommandError

from casekeep.demo.live import dispatch_approved
from casekeep.demo.marker import is_demo
from core.management.base import ActionCommand


class Command(ActionCommand):
    help = "Dispatch the demo's approved refunds to its simulated payment service. In a demo, `start` runs this."

    def handle(self, *args: Any, **options: Any) -> None:
        if not is_demo():
            raise CommandError("This installation is not a demo. Run `casekeep start --demo` in a home of its own.")
        while True:
            dispatch_approved()
            time.sleep(1)
