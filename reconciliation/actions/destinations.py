"""Setting up destinations."""

from typing import Annotated

from pydantic import Field, Strict

from cases.models import Destination
from cases.rules.vocabulary import Basis
from core import clock, journal
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import Flag, Request
from core.transactions import action

DAY = 24 * 60 * 60


class DestinationSettings(Request):
    """Fields that are left out keep their values."""

    enabled: Flag = True
    send_seconds: Annotated[int, Strict(), Field(ge=1, le=DAY)] = 60
    """For how long after dispatch a sender may start."""
    settle_seconds: Annotated[int, Strict(), Field(ge=0, le=30 * DAY)] | None = None
    """How long after that a send is sure to be visible or dead. With none, only a person can establish absence."""
    accepts: list[Basis] | None = None
    """The bases on which a verification counts, in place of the defaults. `person` always does."""


@action
def set_destination(*, name: str, settings: DestinationSettings, by: Actor | None) -> Destination:
    if by:
        by.require(Role.ADMIN)
    changes = settings.model_dump(mode="json", exclude_unset=True)
    destination, _ = Destination.objects.update_or_create(name=name, defaults=changes)
    journal.append(journal.ADMINISTRATION, "destination.set", by=by, at=clock.now(), destination=name, **changes)
    return destination
