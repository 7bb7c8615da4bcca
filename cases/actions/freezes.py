"""Stopping dispatch, for one destination or for all. Reporting and reconciling go on."""

from uuid import UUID

from django.db.models import QuerySet

from cases.models import Attempt, Destination, Freeze
from cases.queries.review import unrecallable_attempts
from cases.queries.spellings import find_destination, stored_spellings
from cases.rules.vocabulary import AttemptStatus
from core import journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Invalid, NotFound
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import checked, storable
from retention.actions.pauses import resume_expiry

# Dispatch holds this shared, so once a freeze has returned, no permission that ignores it can still be committed.
LOCK = "freezes"


@action
def freeze(*, reason: str, destination: str | None = None, by: Actor | None) -> Freeze:
    if by:
        by.require(Role.ADMIN)
    frozen = find_destination(destination) if destination else None
    if destination and not frozen:
        raise Invalid({"destination": "There is no such destination. Leave this out to freeze them all."})
    lock_names([LOCK])
    made = Freeze.objects.create(
        destination=frozen, reason=checked(reason, storable, field="reason"), by=by, at=clock.now()
    )
    name = made.destination_id
    journal.append(journal.ADMINISTRATION, "dispatch.frozen", by=by, at=made.at, about=made.pk, destination=name)
    return made


@action
def lift_freeze(*, freeze_id: UUID, reason: str, by: Actor) -> Freeze:
    by.require(Role.ADMIN)
    found = Freeze.objects.select_for_update().filter(pk=freeze_id).first()
    if found is None:
        raise NotFound("There is no such freeze.")
    if not found.lifted_at:
        now = clock.now()
        found.lifted_at, found.lifted_by, found.lift_reason = now, by, checked(reason, storable, field="reason")
        found.save()
        name = found.destination_id
        journal.append(journal.ADMINISTRATION, "dispatch.unfrozen", by=by, at=now, about=found.pk, destination=name)
        resume_expiry(found.pk, by=by, now=now)
    return found


def unrecalled(frozen: Freeze) -> QuerySet[Attempt]:
    """The attempts that were permitted before a freeze, and are still in flight."""
    out = unrecallable_attempts().filter(status=AttemptStatus.IN_FLIGHT)
    if frozen.destination_id is None:
        return out
    return out.filter(revision__destination__in=stored_spellings(Destination, frozen.destination_id))
