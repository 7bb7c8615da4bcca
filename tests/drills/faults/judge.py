"""Comparing the statuses that Casekeep gave with the entries in the ledger."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import inf


@dataclass(frozen=True)
class Claim:
    """One attempt as Casekeep left it. Times are in seconds since the epoch."""

    key: str
    status: str
    basis: str
    dispatched_at: float
    settled_at: float | None


def judge(keys, claims, entries):
    """Count the wrongs. `keys` are those of the effects that were asked for. Every count must be 0."""
    written, tried = defaultdict(list), defaultdict(list)
    for entry in entries:
        written[entry["idempotency_key"]].append(entry["effect"])
    for claim in sorted(claims, key=lambda claim: claim.dispatched_at):
        tried[claim.key].append(claim)
    wrongs = {
        "duplicates": sum(count - 1 for count in Counter(entry["reference"] for entry in entries).values()),
        "false_successes": 0,
        "false_failures": 0,
        "unsettled": sum(claim.status not in ("succeeded", "failed") for claim in claims),
        "settled_by_a_person": sum(claim.basis == "person" for claim in claims),
        "never_made": sum(key not in written for key in keys),
    }
    for key, attempts in tried.items():
        ends = [later.dispatched_at for later in attempts[1:]]
        for claim, end in zip(attempts, [*ends, inf], strict=True):
            made = [effect for effect in written[key] if claim.dispatched_at <= effect["received_at"] < end]
            # An attempt that another followed was called failed, whatever it has been called since.
            if claim.status == "failed" or end < inf:
                wrongs["false_failures"] += bool(made)
            if claim.status == "succeeded":
                wrongs["false_successes"] += not any(effect["committed_at"] <= claim.settled_at for effect in made)
    return wrongs
