"""Twelve weeks of payments in two currencies, so that each total has a period before it to be compared with."""

from datetime import timedelta

from casekeep.demo import billing
from casekeep.demo.billing import Payment
from casekeep.demo.stage import Stage
from cases.actions.decisions import decline
from cases.rules.vocabulary import Result
from core.actions.actors import named

STARTED_AGO = timedelta(weeks=12)
FIRST_ORDER = 17100
# Each with the day on which it was asked for.
PAYMENTS = [
    (3, Payment("refund", "84.00 EUR", "a ceiling rose")),
    (9, Payment("credit_note", "1260.00 USD", "14 pendant lights")),
    (16, Payment("waive_fee", "6.50 EUR", "the delivery fee")),
    (22, Payment("credit_note", "2140.00 EUR", "a pallet of downlights", customer=310)),
    (29, Payment("refund", "172.00 USD", "a floor lamp")),
    (33, Payment("refund", "415.00 EUR", "a chandelier")),
    (38, Payment("refund", "39.00 EUR", "a toaster", customer=20688)),
    (44, Payment("refund", "265.00 USD", "two bedside lamps")),
    (46, Payment("credit_note", "640.00 EUR", "eight wall lights", customer=310)),
    (51, Payment("waive_fee", "9.00 USD", "the return fee")),
    (53, Payment("refund", "329.00 EUR", "a mirror", customer=412)),
    (58, Payment("credit_note", "1180.00 EUR", "20 track spots")),
    (60, Payment("refund", "96.00 USD", "a desk lamp")),
    (65, Payment("refund", "210.00 EUR", "a rug", customer=412)),
    (66, Payment("credit_note", "780.00 USD", "six lanterns")),
    (68, Payment("refund", "455.00 EUR", "a pendant light")),
    (72, Payment("waive_fee", "6.50 EUR", "the delivery fee", customer=20688)),
    (74, Payment("refund", "540.00 USD", "a ceiling fan")),
    (75, Payment("credit_note", "1520.00 EUR", "a lighting plan")),
    (80, Payment("refund", "148.00 USD", "a table lamp")),
]
DECLINED = {"a rug": "The carrier has a signature for this parcel."}
REJECTED_ONCE = {"a chandelier", "a pendant light"}


def run(scenario: Stage) -> None:
    billing.set_up()
    for order, (day, payment) in enumerate(PAYMENTS, start=FIRST_ORDER):
        with Stage() as inner:
            inner.wait(days=day)
            work = billing.open_case(inner, order, payment)
            proposal = billing.propose(work, order, payment)
            inner.wait(minutes=1 + order % 3)
            if reason := DECLINED.get(payment.goods):
                decline(proposal_id=proposal.pk, revision=1, reason=reason, by=named("reviewer"))
                work.close("Nothing is owed.")
                continue
            if payment.action != "waive_fee":
                inner.approve(proposal, by="finance-reviewer" if payment.action == "credit_note" else "reviewer")
            if payment.goods in REJECTED_ONCE:
                work.send(proposal, Result.REJECTED, http_status=402, error="The merchant's balance is too low.")
                inner.wait(hours=2)
            billing.pay(work, proposal)
