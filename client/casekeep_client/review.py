"""What a proposal's blockers mean for the caller."""

from collections.abc import Sequence

from casekeep_client.errors import ApprovalPending, Blocked, Blocker, ChangesRequested, Refused
from casekeep_client.shapes import Proposal

AWAITING = {"approval_pending", "approval_expired", "approval_revoked", "policy_changed"}


def obstacle(blockers: Sequence[Blocker], proposal: Proposal) -> Blocked:
    codes = {blocker.code for blocker in blockers}
    if proposal.status == "refused":
        return Refused(blockers, proposal, next((each["reason"] for each in proposal.raw["refusals"]), None))
    if proposal.status == "changes_requested":
        return ChangesRequested(blockers, proposal, proposal.raw["changes_requested"])
    # An effect that was done in another case goes ahead once a reviewer says that the repeat is meant.
    awaiting = AWAITING | {"effect_done"} if proposal.raw["repeats"] else AWAITING
    if codes & awaiting and codes <= awaiting | {"dependency_pending"}:
        return ApprovalPending(blockers, proposal)
    return Blocked(blockers)
