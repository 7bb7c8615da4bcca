"""The drill's faulty ledger, as the soak needs it."""

import sys
import time
from pathlib import Path

from tests.drill import destination
from tests.soak.plan import BROKERED

TURNS_BEFORE_ABSENT = 25


class Destination(destination.Destination):
    def __init__(self, file):
        super().__init__(file)
        self.RequestHandlerClass = Request
        self.stalls = []

    def read(self, key):
        """Before it says "absent", it waits for turns on the CPU, which a starved sender is getting too."""
        for _ in range(TURNS_BEFORE_ABSENT):
            if key in self.visible:
                break
            time.sleep(0.02)
        return super().read(key)

    def _fate(self, subject, earlier, dice):
        with self.lock:
            if self.stalls and subject.startswith(BROKERED):
                return self.stalls.pop()
        return super()._fate(subject, earlier, dice)

    def _call_back(self, key, effect, at, dice):
        if effect["subject"].startswith(BROKERED):
            super()._call_back(key, effect, at, dice)


class Request(destination.Request):
    def do_PUT(self):
        """Commit the next brokered send, and withhold the answer."""
        self.server.stalls = [destination.STALLED]
        self.reply(200, {})


if __name__ == "__main__":
    Destination(Path(sys.argv[1])).run()
