"""Changing a record, and seeing first what that would reach."""

from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import PRIVACY, READERS
from core.rules.types import Count, Name, Reason, Reply
from retention.actions import versions
from retention.api.records import RecordDetail, read_record, summarise
from retention.models import Record
from retention.queries import forecasts, lineage
from retention.queries.access import Reader
from retention.rules.inputs import Confirmed

routes = Routes("Records", scoped=True)


class Correction(Reason):
    content: Any
    destroy: Count = 0
    """How many records may be lost with the old version. If more would be, the reply is 409 `would_destroy`."""


class Supersession(Confirmed, Reason):
    content: Any
    parents: Annotated[list[UUID], Field(max_length=1000)] = []
    """With none, the latest versions of the old one's."""


class Promotion(Reason):
    retention_class: Name
    destroy: Count = 0
    """How many records may be lost, if the class's period has ended. If more would be, the reply is 409."""


class ImpactView(Reply):
    records: list[UUID]
    """All that was derived from it, to any depth."""
    cases: list[UUID]
    """The open cases that would have to refresh."""
    unlisted: int
    """How many more records there are: past 10,000, or in workflows that you are not entitled to."""
    destroyed: int
    """How many records a new version would destroy at once, in a class that is destroyed when superseded."""
    held: int
    """How many more would stop being served, while a hold or another obstacle delays their destruction."""


def show_version(record: Record, by: Actor) -> RecordDetail:
    return read_record(by, record.pk)


@routes.get("records/<uuid:record_id>/impact", READERS)
def read_impact(by: Actor, record_id: UUID) -> ImpactView:
    """See what changing a record would reach."""
    now = clock.now()
    record = Reader(by, now, logged=False).read(record_id)
    effect = forecasts.of_replacing(record, now)
    return ImpactView(**vars(lineage.impact(record, by)), destroyed=effect.destroyed, held=effect.held)


@routes.post("records/<uuid:record_id>/correct", versions.EDITORS, show=show_version, status=201)
def correct_record(by: Actor, record_id: UUID, body: Correction) -> Record:
    """Say that a record was wrong.

    This makes a new version, and everything derived from the old one goes stale.
    """
    return versions.correct(record_id=record_id, by=by, **_arguments(body))


@routes.post("records/<uuid:record_id>/supersede", versions.EDITORS, show=show_version, status=201)
def supersede_record(by: Actor, record_id: UUID, body: Supersession) -> Record:
    """Replace a record that was right.

    The old version is no longer served as context, and open cases that cite it must refresh.
    """
    return versions.supersede(record_id=record_id, by=by, **_arguments(body))


@routes.post("records/<uuid:record_id>/promote", versions.EDITORS, show=summarise)
def promote_record(by: Actor, record_id: UUID, body: Promotion) -> Record:
    """Keep a record as a company record."""
    return versions.promote(record_id=record_id, by=by, **_arguments(body))


@routes.post("records/<uuid:record_id>/redact", PRIVACY, show=summarise)
def redact_record(by: Actor, record_id: UUID, body: Reason) -> Record:
    """Erase a record, its other versions and all its descendants.

    They stop being served at once, and the propagation job destroys them.
    """
    return versions.redact(record_id=record_id, reason=body.reason, by=by)


def _arguments(body: Reason) -> dict[str, Any]:
    return {"may_destroy" if name == "destroy" else name: value for name, value in body}
