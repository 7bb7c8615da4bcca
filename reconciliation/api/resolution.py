from typing import Literal
from uuid import UUID

from cases.api.attempts import show_attempt
from cases.models import Attempt
from cases.rules.policy import Amount, Currency
from cases.rules.vocabulary import AttemptStatus
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import REVIEWERS, WORKERS
from core.rules.types import Reason
from reconciliation.actions import readback, resolution

routes = Routes("Attempts")


class Resolution(Reason):
    status: Literal["succeeded", "failed", "abandoned"]
    amount: Amount | None = None
    """With `succeeded`, how much really moved. By default, what the latest look showed, or else what was approved."""
    currency: Currency | None = None
    """By default, the approved one."""


@routes.post("attempts/<uuid:attempt_id>/resolve", REVIEWERS, show=show_attempt)
def resolve_attempt(by: Actor, attempt_id: UUID, body: Resolution) -> Attempt:
    """Settle an attempt on your own word.

    `failed` allows another send, so it waits for the settling time.
    """
    return resolution.resolve(
        attempt_id=attempt_id,
        status=AttemptStatus(body.status),
        reason=body.reason,
        amount=body.amount,
        currency=body.currency,
        by=by,
    )


@routes.post("attempts/<uuid:attempt_id>/check", WORKERS, show=show_attempt, calls_out=True)
def check_attempt(by: Actor, attempt_id: UUID) -> Attempt:
    """Have the destination's connector look now."""
    return readback.check_now(attempt_id=attempt_id, by=by)
