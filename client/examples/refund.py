"""A refund worker in plain Python. Stop it at any point and run it again: it pays at most once.

    export CASEKEEP_URL=http://127.0.0.1:8000 CASEKEEP_TOKEN=$(casekeep add_token refund-bot)
    python refund.py

The file `refunds.jsonl` stands in for a payment service.
"""

import json
from decimal import Decimal
from pathlib import Path

from casekeep_client import Blocked, Client, OutcomeUnknown

LEDGER = Path("refunds.jsonl")


def issue_refund(order, amount, reason, idempotency_key):
    """The function that you already have."""
    entry = {"key": idempotency_key, "order": order, "amount": str(amount), "reason": reason}
    with LEDGER.open("a") as ledger:
        print(json.dumps(entry), file=ledger)
    return entry


def find_refund(effect):
    """What the payment service holds, for Casekeep to compare with what was approved."""
    for entry in map(json.loads, LEDGER.read_text().splitlines() if LEDGER.exists() else []):
        if entry["key"] == effect.idempotency_key:
            return {"subject": entry["order"], "amount": entry["amount"]}
    return None


def work(case):
    if case.record.checkpoint is None:
        case.checkpoint("assessed", summary="The photo shows a cracked shade, and the order is within its 30 days.")
    refund = case.guard(
        issue_refund,
        destination="shop",
        subject="order",
        currency="USD",
        description="Pay back the price of the lamp",
        readback=find_refund,
    )
    result = refund("order-2001", Decimal("40.00"), reason="Arrived broken")
    print(f"Refunded {result.effect.amount} USD", "just now." if result.called else "earlier.")
    if result.verified:
        case.close("Refunded.")


task = {"reference": "ticket-2001", "objective": "Refund a broken lamp", "subjects": ["email:pat@example.com"]}
try:
    with Client() as client, client.case("returns", **task) as case:
        work(case)
except (Blocked, OutcomeUnknown) as stopped:
    print(f"Stopped: {stopped}")
