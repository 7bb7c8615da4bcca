"""Approving or declining many proposals at once, each by the action that decides one."""

from dataclasses import dataclass
from uuid import UUID

from cases.actions import decisions
from cases.rules.inputs import BulkDecision, ShownProposal
from core.errors import Blocked, Problem
from core.models import Actor
from core.rules.roles import Role


@dataclass(frozen=True)
class Decided:
    """What became of one item. If it was left out, `code` and `detail` say why."""

    id: UUID
    done: bool
    code: str | None = None
    detail: str | None = None


def decide_many(*, asked: BulkDecision, by: Actor) -> list[Decided]:
    """Each item has its own transaction, so that none holds up or undoes another. Call it outside any."""
    by.require(Role.REVIEWER)
    return [_decide(item, asked, by) for item in asked.items]


def _decide(item: ShownProposal, asked: BulkDecision, by: Actor) -> Decided:
    try:
        if asked.decision == "approve":
            decisions.approve(proposal_id=item.id, revision=item.revision, by=by, reason=asked.reason, in_bulk=True)
        else:
            decisions.decline(proposal_id=item.id, revision=item.revision, by=by, reason=asked.reason or "")
    except Blocked as blocked:
        return Decided(item.id, False, blocked.blockers[0].code, blocked.blockers[0].message)
    except Problem as problem:
        return Decided(item.id, False, problem.code, problem.detail)
    return Decided(item.id, True)
