"""A payment service on a stub, connected to the `world` as the destination "payments"."""

from core import jobs
from tests.support.world import REFUND

TOKEN = "made-up-credential-0123"
RECORD = {name: value for name, value in REFUND.items() if name != "destination"}


def run_job():
    while jobs.registered()["reconciliation"].run_batch():
        pass


class Payments:
    """`on_send` and `on_look`, when set, are the stub's answer in place of the service's own."""

    def __init__(self, world, stub, name="payments"):
        self.world, self.name, self.server = world, name, stub(self._answer)
        self.records, self.on_send, self.on_look, self.loses_answers = {}, None, None, False

    def connect(self, *, path="refunds", readback=None, **settings):
        connector = {
            "type": "http",
            "token": TOKEN,
            "send": {"url": f"{self.server.url}/refunds"},
            "readback": {"url": f"{self.server.url}/{path}/{{idempotency_key}}", **(readback or {})},
        }
        self.world.destination(self.name, **{"connector": connector, "settle_seconds": 600, **settings})
        return self

    def prove(self):
        """Have the connector find one effect."""
        attempt = self.world.open().sent(subject="earlier-order")
        self.holds(attempt, subject="earlier-order")
        assert self.after(attempt, seconds=5)["status"] == "succeeded"
        self.server.heard.clear()
        return self

    def holds(self, attempt, **fields):
        self.records[attempt["idempotency_key"]] = RECORD | fields

    def after(self, attempt, **duration):
        """The attempt, once that time has passed and the job has run."""
        self.world.wait(**duration)
        run_job()
        return self.world.reviewer.get(f"/attempts/{attempt['id']}")

    @property
    def health(self):
        return self.world.admin.get(f"/destinations/{self.name}")["health"]

    def count(self, method):
        return sum(heard.method == method for heard in self.server.heard)

    def _answer(self, heard):
        if given := self.on_send if heard.method == "POST" else self.on_look:
            return given(heard) if callable(given) else given
        if heard.method == "POST":
            self.records[heard.headers["Idempotency-Key"]] = heard.body
            return None if self.loses_answers else (201, {"id": len(self.records)})
        record = self.records.get(heard.path.removeprefix("/refunds/"))
        return (200, record) if record else (404, {})
