"""A made-up customer with a history, and their package as its recipient gets it."""

import io

from django.utils.html import strip_tags

from casekeep.integrations.transcripts.digest import Options, read_digests
from casekeep.integrations.transcripts.importing import Importer
from tests.casekeep.integrations.transcripts.samples import answer, calling, lines, user

PAT, SAM = "email:pat@example.com", "email:sam@example.com"


class Desk:
    """One request, as privacy staff handle it."""

    def __init__(self, world, client, kind="access", **more):
        self.staff, self.client = world.privacy, client
        self.id = self.staff.post("/privacy-requests", kind=kind, subject=PAT, **more)["id"]
        self.api, self.url = f"/privacy-requests/{self.id}", f"/privacy/requests/{self.id}/"
        self.staff.post(f"{self.api}/verify-identity", method="Signed in.")
        client.force_login(self.staff.actor)

    def black_out(self, *words, expect=201, **more):
        return self.staff.post(f"{self.api}/blackouts", expect, words=words, **more)

    def leave_out(self, *ids):
        self.staff.post(f"{self.api}/leave-out", records=[str(id) for id in ids])

    def release(self):
        self.staff.post(f"{self.api}/execute")
        return self

    def data(self):
        return self.staff.get(f"{self.api}/package")

    def html(self):
        return self.client.get(f"{self.url}package.html").getvalue().decode()

    def text(self):
        return " ".join(strip_tags(self.html().partition("<main>")[2].replace("<", " <")).split())

    def files(self):
        """Everything that can be sent, as one text."""
        return "\n".join(
            [self.html(), self.client.get(f"{self.url}package.json").getvalue().decode(), str(self.data())]
        )

    def effects(self):
        return [effect for case in self.data()["cases"] for effect in case["effects"]]


def import_transcript():
    order = {"order_id": "W-3310", "email": "pat@example.com"}
    messages = [
        user("Hello! Please cancel order W-3310, I ordered the wrong size."),
        calling(("1", "cancel_order", order)),
        answer("1", '{"order_id": "W-3310", "status": "cancelled", "tracking": null}'),
        {"role": "assistant", "content": "Order W-3310 is cancelled."},
    ]
    importer = Importer(workflow="refunds", trust_receipts=False, by=None)
    for item in read_digests(io.BytesIO(lines([{"messages": messages}]).encode()), Options()):
        importer.import_run(item)
    assert importer.report.problems == []


def give_history(world):
    """A refund that a person approved, one that a rule did, one that nobody can confirm, and an imported transcript."""
    world.agent = world.add_agent("support-agent", provider="anthropic")
    world.policy(actions={"refund": {"approvals": 1}, "store_credit": {"approvals": 0}})

    def open_case(objective, description, reference):
        outcomes = [{"key": "refund", "description": description}]
        return world.open(
            objective=objective, outcomes=outcomes, reference=reference, subjects=[PAT], purposes=["customer_support"]
        )

    lamp = open_case("The desk lamp in order 1042 arrived broken.", "Refund the lamp.", "ticket-5521")
    said = [
        user("My lamp arrived with a cracked shade. My neighbour Sam Okafor took it in: sam@example.com."),
        calling(("1", "get_order", {"order_id": "1042"})),
        answer("1", '{"order_id": "1042", "total": "129.00", "giftNote": null, "items": ["Desk lamp"]}'),
        {"role": "assistant", "content": "I am sorry about that. I have asked for a full refund of 129.00 USD."},
    ]
    for end in (2, 4):
        conversation = lamp.record({"messages": said[:end]}, kind="conversation")
    summary = lamp.record("Sam Okafor signed for the lamp.", kind="summary", parents=[conversation["id"]])
    lamp.worker.post(f"/records/{summary['id']}/copies", holder="search_index")
    lamp.record([0.25] * 64, kind="embedding", parents=[summary["id"]])
    source = {"uri": "https://shop.example.com/orders/1042", "version": "3"}
    lamp.checkpoint(summary="The photo shows a cracked shade.", sources=[source], records=[conversation["id"]])
    attempt = lamp.dispatch(lamp.approved(subject="order 1042", amount="129.00", arguments={"to": "original card"}))
    lamp.report(attempt, "accepted", receipt={"id": "re_81", "key": attempt["id"], "failure": None})
    world.verify(attempt, True)
    lamp.worker.post(f"{lamp.path}/close", disposition="Refunded in full to the original card.")

    late = open_case("Order 1077 came four days late.", "Refund the delivery charge.", "ticket-5690")
    attempt = late.dispatch(late.propose(action="store_credit", subject="order 1077", amount="6.50"))
    late.report(attempt, "accepted")
    world.verify(attempt, True)
    late.worker.post(f"{late.path}/close", disposition="The delivery charge was credited.")

    twice = open_case("Order 1103 was charged twice.", "Refund the second charge.", "ticket-5804")
    twice.sent("no_response", subject="order 1103", amount="58.00")
    import_transcript()
