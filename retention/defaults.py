"""The retention class of each lifetime, for records that name no other."""

from typing import Any

from retention.models import RetentionClass
from retention.rules.vocabulary import Disposal, Lifetime, Trigger

_DEFAULTS = [
    (Lifetime.WORKING, "Working material", Trigger.CREATED, "PT1H", Disposal.ERASE, "Scratch for one worker's run."),
    (Lifetime.WORKFLOW, "Case state", Trigger.CASE_CLOSED, "P30D", Disposal.ERASE, "To resume or reopen the case."),
    (Lifetime.COMPANY, "Company record", Trigger.CREATED, "P3Y", Disposal.REVIEW, "A person chose to keep it."),
    (Lifetime.EVIDENCE, "Evidence", Trigger.CASE_CLOSED, "P2Y", Disposal.ERASE, "To reconstruct decisions."),
]


def create_missing(**_: Any) -> None:
    RetentionClass.objects.bulk_create(
        [
            RetentionClass(code=code, name=name, trigger=trigger, period=period, action=action, reason=reason)
            for code, name, trigger, period, action, reason in _DEFAULTS
        ],
        ignore_conflicts=True,
    )
