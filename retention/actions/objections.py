"""Putting an objection to particular purposes in force, and ending it."""

from collections.abc import Sequence
from datetime import datetime

from retention.actions.notices import notify, notify_unrestricted
from retention.actions.sql import lock_rows
from retention.models import Record, Subject
from retention.queries.access import wholly_objected_to
from retention.queries.objections import objections_in_force
from retention.queries.requests import about


def apply_objections(rows: Sequence[int], *, now: datetime) -> None:
    """Give each of these subjects the purposes of all their objections in force. Every read checks those.

    To its outside holders, a record that is left with no purpose is restricted.
    """
    subjects = Subject.objects.filter(pk__in=rows)
    lock_rows(subjects)
    unusable = about(rows).filter(wholly_objected_to())
    before = list(unusable.filter(copies__isnull=False).values_list("pk", flat=True))
    in_force = list(objections_in_force().filter(subjects__overlap=rows).values_list("subjects", "purposes"))
    for row in rows:
        objected = {purpose for covered, purposes in in_force if row in covered for purpose in purposes}
        subjects.filter(pk=row).update(objected_purposes=sorted(objected))
    notify(unusable, "restricted", now=now)
    notify_unrestricted(Record.objects.filter(pk__any=before), now=now)
