"""A working day in billing: some payments are decided, and the rest wait, one of them late and one nearly so."""

from dataclasses import dataclass
from datetime import timedelta

from casekeep.demo import billing
from casekeep.demo.billing import Payment
from casekeep.demo.stage import Stage, Work
from cases.actions.comments import add_comment
from core.actions.actors import named

STARTED_AGO = timedelta(hours=5)
FIRST_ORDER = 21200


@dataclass(frozen=True)
class Ticket:
    minutes_ago: int
    payment: Payment
    complaint: str
    finding: str
    rationale: str
    approved_by: str | None = None
    comment: str | None = None


TICKETS = [
    Ticket(
        290,
        Payment("refund", "289.00 EUR", "a floor lamp", customer=412),
        "My lamp never came. Please refund it today.",
        "The carrier marked the parcel as left at the door, with no photo.",
        "The carrier has no proof of delivery, so the loss is ours.",
        comment="@reviewer this is their third lost parcel in five weeks. Please look at the earlier two first.",
    ),
    Ticket(
        205,
        Payment("credit_note", "4800.00 EUR", "60 downlights", customer=310),
        "All 60 downlights are cold white. We ordered warm white, and the fitters have gone home.",
        "The order says 2700 K, and the packing list says 4000 K.",
        "We sent the wrong goods, and the depot has all 60 back.",
    ),
    Ticket(
        170,
        Payment("refund", "64.00 EUR", "a lampshade"),
        "The shade arrived crushed.",
        "The photo shows a crushed box and a torn shade.",
        "It was damaged in transit, and reported the same day.",
        approved_by="reviewer",
    ),
    Ticket(
        95,
        Payment("refund", "132.00 USD", "a reading light"),
        "I was charged twice for one reading light.",
        "There are two charges of 132.00 USD, four seconds apart.",
        "The second charge has no order behind it.",
    ),
    Ticket(
        70,
        Payment("credit_note", "910.00 USD", "seven lanterns"),
        "We were invoiced for twelve lanterns, and five came.",
        "The delivery note lists five lanterns.",
        "The other seven are discontinued, and will not be sent.",
        approved_by="finance-reviewer",
    ),
    Ticket(
        48,
        Payment("refund", "24.90 EUR", "a dimmer"),
        "I sent the dimmer back two weeks ago, and have heard nothing.",
        "The depot booked it in, unopened, nine days ago.",
        "It came back within the 30 days.",
    ),
    Ticket(
        26,
        Payment("refund", "46.00 EUR", "a set of bulbs"),
        "Three of the six bulbs flicker.",
        "The maker has recalled this batch.",
        "The recall covers the whole set.",
    ),
    Ticket(
        9,
        Payment("refund", "18.00 EUR", "a cable"),
        "I cancelled the cable before it was sent.",
        "The order was cancelled ten minutes after it was paid.",
        "Nothing was sent.",
        approved_by="reviewer",
    ),
]


def run(scenario: Stage) -> None:
    for order, ticket in enumerate(TICKETS, start=FIRST_ORDER):
        with Stage() as inner:
            inner.wait(minutes=STARTED_AGO / timedelta(minutes=1) - ticket.minutes_ago)
            _work_on(inner, order, ticket)

    scenario.wait(hours=4, minutes=20)
    work = billing.open_case(scenario, FIRST_ORDER + len(TICKETS), Payment("refund", "75.00 EUR", "a gift"))
    work.talk("I was given this lamp, and I would like to return it.")
    work.ask("Somebody else paid for this lamp. Who should get the money?", "The buyer", "The recipient, as credit")
    work.pause()


def _work_on(scenario: Stage, order: int, ticket: Ticket) -> None:
    work = billing.open_case(scenario, order, ticket.payment)
    if not ticket.approved_by:
        _assess(work, order, ticket)
    proposal = billing.propose(work, order, ticket.payment, ticket.rationale)
    if ticket.approved_by:
        scenario.wait(minutes=3)
        scenario.approve(proposal, by=ticket.approved_by)
        billing.pay(work, proposal)
    else:
        work.pause()
    if ticket.comment:
        scenario.wait(minutes=40)
        add_comment(case_id=work.id, text=ticket.comment, by=named("finance-reviewer"))


def _assess(work: Work, order: int, ticket: Ticket) -> None:
    source = work.scenario.source(f"shop://orders/{order}", "1")
    work.talk(ticket.complaint, f"I am sorry. I have asked a colleague to approve {ticket.payment.money}.")
    findings = [{"key": "order", "text": ticket.finding, "sources": [source["uri"]]}]
    summary = f"The customer asks for {ticket.payment.money} for {ticket.payment.goods}."
    work.checkpoint("assessed", summary, sources=[source], findings=findings)
