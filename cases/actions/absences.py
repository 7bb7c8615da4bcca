"""Being away. A cover looks after the cases of whoever is away, with no role, group or access but their own."""

from datetime import datetime, timedelta
from uuid import UUID

from cases.models import Case
from cases.models.handoffs import Absence
from cases.queries import ownership
from cases.rules.vocabulary import CaseStatus
from core import journal
from core.db.transactions import action, lock_names
from core.errors import Conflict, Forbidden, Invalid, NotFound
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import folders_open_to

MAX_LENGTH = timedelta(days=366)


@action
def add_absence(
    *, person: Actor, ends_at: datetime, by: Actor, starts_at: datetime | None = None, cover: Actor | None = None
) -> Absence:
    _require_self_or_manager(person, by)
    now = lock_names([f"absences:{person.pk}"])
    starts_at = max(starts_at or now, now)
    if not ownership.active_reviewers().filter(pk=person.pk).exists():
        raise Invalid({"person": "Choose an active reviewer."})
    if not starts_at < ends_at <= starts_at + MAX_LENGTH:
        raise Invalid({"ends_at": "Give a time in the future, after the start and within a year of it."})
    if person.absences.filter(starts_at__lt=ends_at, ends_at__gt=starts_at).exists():
        raise Invalid({"starts_at": f"{person.name} is already away for part of this time. End that absence first."})
    if cover:
        _require_able(cover, person)
    absence = Absence.objects.create(person=person, cover=cover, starts_at=starts_at, ends_at=ends_at)
    journal.append(
        journal.ADMINISTRATION,
        "absence.added",
        by=by,
        at=now,
        about=person.pk,
        cover=cover.name if cover else None,
        starts_at=starts_at.isoformat(),
        ends_at=ends_at.isoformat(),
    )
    return absence


@action
def end_absence(*, absence_id: UUID, by: Actor) -> Absence:
    """Come back early, or call off an absence that has not begun."""
    if not (absence := Absence.objects.select_related("person").filter(pk=absence_id).first()):
        raise NotFound("There is no such absence. It may have been ended already.")
    _require_self_or_manager(absence.person, by)
    now = lock_names([f"absences:{absence.person_id}"])
    if not Absence.objects.filter(pk=absence_id).delete()[0]:
        raise Conflict("This absence was ended already.")
    journal.append(journal.ADMINISTRATION, "absence.ended", by=by, at=now, about=absence.person_id)
    return absence


def _require_self_or_manager(person: Actor, by: Actor) -> None:
    by.require(Role.REVIEWER, Role.MANAGER)
    if not ownership.may_set_absence(person, by):
        raise Forbidden(f"Only {person.name}, or a manager of all their workflows, can say when they are away.")


def _require_able(cover: Actor, person: Actor) -> None:
    if not ownership.colleagues_of(person).filter(pk=cover.pk).exists():
        raise Invalid({"cover": "Choose another active reviewer."})
    owned = Case.objects.filter(owner=person, status=CaseStatus.OPEN).filter(folders_open_to(person))
    if barred := owned.exclude(folders_open_to(cover)).count():
        problem = f"{cover.name} has no access to {barred} of the open cases that {person.name} owns."
        raise Invalid({"cover": f"{problem} Choose someone else, or name no cover."})
