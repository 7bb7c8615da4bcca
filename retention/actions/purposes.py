"""Declaring purposes and the controller, for the record of processing activities."""

from core import journal
from core.db.transactions import action, lock_names
from core.models import Actor
from core.rules.names import check_name
from core.rules.types import checked
from retention.models import Controller, Purpose
from retention.queries import purposes
from retention.queries.requests import require_desk
from retention.rules.processing import GENERAL, ControllerDetails, PurposeTerms

LOCK = "processing record"


def checked_purpose(name: str) -> str:
    return name if name == GENERAL else checked(name, check_name, field="name")


@action
def declare_purpose(*, name: str, terms: PurposeTerms, by: Actor) -> Purpose:
    """With every term blank, the declaration is removed."""
    require_desk(by)
    now = lock_names([LOCK])
    [purpose] = purposes.declared([checked_purpose(name)])
    changed = [field for field, value in terms if value != getattr(purpose.terms, field)]
    for field, value in terms:
        setattr(purpose, field, "" if value is None else value)
    if terms == PurposeTerms():
        Purpose.objects.filter(name=name).delete()
    else:
        purpose.save()
    if changed:
        journal.append(
            journal.ADMINISTRATION,
            "purpose.declared",
            by=by,
            at=now,
            purpose=str(purpose),
            legal_basis=terms.legal_basis,
            changed=changed,
        )
    return purpose


@action
def set_controller(*, details: ControllerDetails, by: Actor) -> Controller:
    require_desk(by)
    now = lock_names([LOCK])
    before, controller = purposes.controller(), Controller(**details.model_dump())
    controller.save()
    if changed := [field for field, value in details if value != getattr(before, field)]:
        journal.append(journal.ADMINISTRATION, "controller.set", by=by, at=now, changed=changed)
    return controller
