"""Keeping the prior process's figures."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from decimal import Decimal

from casekeep.metrics.models import PriorFigure
from casekeep.metrics.queries import prior_figures
from core import clock, journal
from core.errors import Forbidden
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action, lock_names


@dataclass(frozen=True)
class Measured:
    workflow: str
    metric: str
    value: Decimal
    sample_size: int
    currency: str = ""


@action
def set_prior_figures(*, figures: Sequence[Measured], by: Actor) -> None:
    """Each replaces any for its metric and workflow. All are kept, or none."""
    by.require(Role.MANAGER)
    lock_names(["prior figures"])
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
def remove_prior_figure(*, workflow: str, metric: str, by: Actor) -> None:
    lock_names(["prior figures"])
    if prior_figures(by).filter(workflow=workflow, metric=metric).delete()[0]:
        journal.append(
            journal.ADMINISTRATION, "prior_figure.removed", by=by, at=clock.now(), workflow=workflow, metric=metric
        )
