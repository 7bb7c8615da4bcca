"""Saving and removing the figures of the process that was used before Casekeep."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal

from casekeep.dashboard.metrics.models import PriorFigure
from casekeep.dashboard.metrics.queries import prior_figures
from core import journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Forbidden
from core.models import Actor
from core.rules.roles import Role

PRIOR_LOCK = "prior figures"


@dataclass(frozen=True)
class NewPriorFigure:
    workflow: str
    metric: str
    value: Decimal
    sample_size: int
    currency: str = ""


@action
def set_prior_figures(*, figures: Sequence[NewPriorFigure], by: Actor) -> None:
    """Save all of them or none. Each replaces the saved figure for its metric and workflow."""
    by.require(Role.MANAGER)
    lock_names([PRIOR_LOCK])
    now = clock.now()
    for figure in figures:
        if not by.entitled_to(figure.workflow):
            raise Forbidden("You can give figures only for your own workflows.")
        fields = asdict(figure)
        PriorFigure.objects.update_or_create(
            workflow=figure.workflow, metric=figure.metric, defaults=fields | {"by": by, "at": now}
        )
        fields["value"] = f"{figure.value:f}"
        journal.append(journal.ADMINISTRATION, "prior_figure.set", by=by, at=now, **fields)


@action
def remove_prior_figure(*, workflow: str, metric: str, by: Actor) -> bool:
    """Return whether there was one to remove."""
    lock_names([PRIOR_LOCK])
    if not prior_figures(by).filter(workflow=workflow, metric=metric).delete()[0]:
        return False
    journal.append(
        journal.ADMINISTRATION, "prior_figure.removed", by=by, at=clock.now(), workflow=workflow, metric=metric
    )
    return True
