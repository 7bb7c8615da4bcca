"""What a reviewer's answer to a proposal means for the caller."""

from collections.abc import Sequence

from casekeep_client.errors import ApprovalPending, Blocked, ChangesRequested, Declined, Refused
from casekeep_client.shapes import Blocker, Effect, Outcome, Proposal
from casekeep_client.steps import Steps
from casekeep_client.transport import Transport

AWAITING = {"approval_pending", "approval_expired", "approval_revoked", "policy_changed"}
# Nobody waits on a proposal with one of these statuses.
SET_ASIDE = {"changes_requested", "declined", "withdrawn"}


def error_for(blockers: Sequence[Blocker], proposal: Proposal) -> Blocked:
    codes = {blocker.code for blocker in blockers}
    if proposal.status == "refused":
        return Refused(blockers, proposal, next((each["reason"] for each in proposal.raw["refusals"]), None))
    if proposal.status == "declined":
        return Declined(blockers, proposal, proposal.raw["declined"]["reason"])
    if proposal.status == "changes_requested":
        return ChangesRequested(blockers, proposal, proposal.raw["changes_requested"])
    # An effect that was done in another case goes ahead once a reviewer says that the repeat is meant.
    awaiting = AWAITING | {"effect_done"} if proposal.raw["repeats"] else AWAITING
    if codes & awaiting and codes <= awaiting | {"dependency_pending", "waiting"}:
        return ApprovalPending(blockers, proposal)
    return Blocked(blockers)


def is_under_review(outcome: Outcome) -> bool:
    return bool(outcome.proposal and isinstance(error_for(outcome.blockers, outcome.proposal), ApprovalPending))


def is_given_up(outcome: Outcome) -> bool:
    """Whether nothing is proposed for it that could yet be sent."""
    return outcome.proposal is None or outcome.proposal.status in ("declined", "refused", "withdrawn")


def may_replace(outcome: Outcome, asked: Effect) -> bool:
    """Whether `asked` may replace the outcome's proposal. One for another target would drop a pending request."""
    proposal, attempt = outcome.proposal, outcome.attempt
    if proposal is None or proposal.effect.subject is None or proposal.status in SET_ASIDE:
        return True
    was_turned_down = attempt is not None and attempt.revision == proposal.revision
    return was_turned_down or {"action", "subject", "destination"}.isdisjoint(asked.differences(proposal.effect))


def effect_and_requests(transport: Transport, proposal: Proposal, revision: int) -> Steps[tuple[Effect, list[Effect]]]:
    """A revision's effect, and the requests that it answers: itself, and what reviewers lowered or edited into it."""
    if proposal.revision == revision and not (proposal.lowered_by or proposal.edited_by):
        return proposal.effect, [proposal.effect]
    history = yield from transport.request("GET", f"/proposals/{proposal.id}")
    requests = []
    for each in reversed(history["revisions"]):
        if each["revision"] == revision or (each["revision"] < revision and not each["lowered_by"]):
            requests.append(Effect.read(each))
            if not (each["lowered_by"] or each["edited_by"]):
                break
    return requests[0], requests


def cannot_apply(proposal: Proposal, arguments: Sequence[str]) -> ChangesRequested:
    """The error for a lowering or an edit that the guard cannot apply to these arguments, so the caller must."""
    effect, names = proposal.effect, ", ".join(f"`{name}`" for name in arguments)
    message = f"A reviewer approved {effect.amount} {effect.currency}, but {names} would still send what was asked."
    remedy = "Call again with that amount, and with arguments to match."
    if proposal.edited_by or effect.amount is None:
        approved = effect.arguments if isinstance(effect.arguments, dict) else {}
        edit = {name: approved[name] for name in arguments if name in approved}
        message = f"A reviewer edited the arguments, and {names} cannot be passed to the function as approved: {edit}."
        remedy = "Call again with the approved arguments, or with others for a new approval."
    error = ChangesRequested([Blocker("approval_pending", message, remedy, "the worker", proposal.outcome)], proposal)
    error.reason = message
    return error
