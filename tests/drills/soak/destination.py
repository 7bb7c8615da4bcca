"""The drill's faulty ledger, as the soak needs it."""

import sys
import threading
import time
from pathlib import Path

from tests.drills.faults import destination
from tests.drills.soak.plan import BROKERED

TURNS_BEFORE_ABSENT = 25


class Destination(destination.Destination):
    def __init__(self, file):
        super().__init__(file)
        self.RequestHandlerClass = Request
        # Whether to stall the next brokered send, and the subject and sender of the one that was.
        self.is_to_stall, self.stalled = False, {}
        self.serving = threading.local()

    def read(self, key):
        """Before it says "absent", it waits for turns on the CPU, which a starved sender is getting too."""
        for _ in range(TURNS_BEFORE_ABSENT):
            if key in self.visible:
                break
            time.sleep(0.02)
        return super().read(key)

    def _behaviour(self, subject, earlier, rng):
        with self.lock:
            if self.is_to_stall and subject.startswith(BROKERED):
                self.is_to_stall, self.stalled = False, {"subject": subject, "from": self.serving.sender}
                return destination.STALLED
        return super()._behaviour(subject, earlier, rng)

    def _call_back(self, key, effect, at, rng):
        if effect["subject"].startswith(BROKERED) and effect["subject"] != self.stalled.get("subject"):
            super()._call_back(key, effect, at, rng)


class Request(destination.Request):
    def do_PUT(self):
        """Commit the next brokered send, and withhold the answer."""
        self.server.stalled, self.server.is_to_stall = {}, True
        self.reply(200, {})

    def do_POST(self):
        self.server.serving.sender = self.client_address
        super().do_POST()

    def do_GET(self):
        if self.path == "/stall":
            self.reply(200, self.server.stalled)
        else:
            super().do_GET()


if __name__ == "__main__":
    Destination(Path(sys.argv[1])).run()
