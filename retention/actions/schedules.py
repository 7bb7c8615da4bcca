"""Importing a retention schedule: all of it, or none."""

from core import clock
from core.errors import Conflict
from core.models import Actor
from core.transactions import action, lock_names
from retention.actions.classes import add_class, change_class
from retention.models import RetentionClass
from retention.queries.requests import require_desk
from retention.queries.schedules import Plan, plan_import
from retention.schedule.reading import Schedule


class WouldDestroy(Conflict):
    code = "would_destroy"

    def __init__(self, count: int) -> None:
        super().__init__(f"This would destroy {count:,} record{'s' * (count != 1)} at once, so nothing was imported.")
        self.count = count


@action
def import_schedule(*, schedule: Schedule, may_destroy: int = 0, by: Actor | None) -> Plan:
    """`may_destroy` is how many records the caller agreed to lose. Classes that the file omits are left alone."""
    if by:
        require_desk(by)
    lock_names(["retention classes"])
    list(RetentionClass.objects.order_by("pk").select_for_update(no_key=True).values("pk"))
    plan = plan_import(schedule, now=clock.now())
    if plan.destroyed > may_destroy:
        raise WouldDestroy(plan.destroyed)
    for step in plan.steps:
        if step.kind == "new":
            add_class(asked=step.asked, by=by)
        elif step.kind == "changed":
            change_class(code=step.asked.code, rule=step.asked, by=by)
    return plan
