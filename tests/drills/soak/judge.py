"""What the clients were told, held against the ledger and against what is in the database at the end."""

from collections import Counter
from dataclasses import dataclass
from math import inf

from tests.drills.faults import judge as drill
from tests.drills.soak.plan import FREE, REFUSED, Order


@dataclass
class Evidence:
    orders: list[Order]
    # From the destination.
    entries: list[dict]
    # From the clients' logs. A write is a kind and an id.
    acknowledged: Counter
    answers: Counter
    approved_at: dict[str, float]
    done_at: dict[str, float]
    markers: dict[str, set[str]]
    # From the installation, once it is quiet.
    claims: list[drill.Claim]
    stored: Counter
    markers_stored: set[str]
    markers_logged: set[str]
    chains_verify: bool
    backlog: int
    unplanned_exits: int
    # The kills, cuts and promotions.
    planned: Counter
    happened: Counter


def judge(seen):
    """Count the wrongs. Every count must be 0."""
    actions = {order.subject: order.action for order in seen.orders}
    effects = [entry["effect"] for entry in seen.entries]
    made_at = {effect["subject"]: effect["committed_at"] for effect in reversed(effects)}
    wrongs = drill.judge((), seen.claims, seen.entries)
    wrongs["never_made"] = sum(action != REFUSED and subject not in made_at for subject, action in actions.items())
    wrongs["false_successes"] += sum(made_at.get(subject, inf) > at for subject, at in seen.done_at.items())
    return wrongs | {
        "sent_without_approval": sum(
            actions.get(effect["subject"]) != FREE
            and seen.approved_at.get(effect["subject"], inf) > effect["received_at"]
            for effect in effects
        ),
        "writes_lost": (seen.acknowledged - seen.stored).total(),
        "writes_doubled": (seen.stored - seen.acknowledged).total(),
        "content_lost": len(seen.markers["kept"] - seen.markers_stored),
        "erased_but_stored": len(seen.markers["erased"] & seen.markers_stored),
        "content_in_logs": len(seen.markers_logged),
        "broken_chains": int(not seen.chains_verify),
        "backlog": seen.backlog,
        "server_errors": seen.answers[500],
        "unplanned_exits": seen.unplanned_exits,
        "outages_not_shown": (seen.planned - seen.happened).total(),
    }
