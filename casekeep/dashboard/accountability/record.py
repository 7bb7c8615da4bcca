"""The record of processing activities that GDPR Art. 30(1) asks for. It is made afresh each time."""

from datetime import datetime

from casekeep.dashboard.accountability.usage import Usage, by_purpose
from cases.models import Destination
from core.db import clock
from core.models import Actor
from core.rules.types import Reply
from retention.display.wording import rule_words
from retention.models import Holder, JournalCheck, Purpose, RetentionClass
from retention.queries import purposes, reads
from retention.queries.requests import require_desk
from retention.rules.processing import LegalBasis
from retention.rules.vocabulary import Sensitivity

_SAFEGUARDS = (
    "Access to content is limited by role, workflow, purpose and model provider, and is checked on every read.",
    f"Reads of content are logged, and the log is kept for {reads.KEPT_FOR.days} days.",
    "People's identifiers are indexed by keyed hashes. Tokens are kept as hashes, and credentials are encrypted.",
    "Expiry is enforced on every read, and an erasure reaches all that was derived from a record.",
    "Changes are written to an append-only, hash-chained journal.",
)


class ControllerView(Reply):
    name: str
    contact: str
    joint_controllers: str
    representative: str
    officer: str
    gaps: list[str]
    """The fields that are still to be filled in."""


class ErasurePeriod(Reply):
    retention_class: str
    name: str
    period: str | None
    rule: str
    """In words."""
    legal_duty: bool


class Recipients(Reply):
    providers: list[str]
    """The model providers whose agents wrote these records, or may read them."""
    agents_without_provider: list[str]
    destinations: list[str]
    holders: list[str]
    declared: list[str]


class Activity(Reply):
    purpose: str
    """Empty for the records that name none."""
    title: str
    in_use: bool
    description: str
    legal_basis: LegalBasis | None
    basis_detail: str
    people: str
    data: str
    records: int
    workflows: list[str]
    kinds: list[str]
    sensitivity: Sensitivity | None
    """The strictest of its records."""
    recipients: Recipients
    transfers: str
    periods: list[ErasurePeriod]
    gaps: list[str]
    """The fields that are still to be filled in, if it is in use."""


class ProcessingRecord(Reply):
    made_at: datetime
    controller: ControllerView
    activities: list[Activity]
    other_recipients: list[str]
    """Destinations and holders that are set up, and have had none of the records that are kept."""
    security: list[str]


def make(by: Actor) -> ProcessingRecord:
    require_desk(by)
    classes = RetentionClass.objects.in_bulk(field_name="code")
    usages, controller = by_purpose(list(classes.values())), purposes.controller()
    declared = purposes.declared([*usages, *Purpose.objects.values_list("name", flat=True)])
    set_up = {*Destination.objects.filter(enabled=True).values_list("name", flat=True)}
    set_up.update(Holder.objects.values_list("name", flat=True))
    return ProcessingRecord(
        made_at=clock.now(),
        controller=ControllerView.from_row(controller, gaps=controller.details.gaps()),
        activities=[_activity(each, usages.get(each.name), classes) for each in declared],
        other_recipients=sorted(set_up.difference(*(each.destinations | each.holders for each in usages.values()))),
        security=[*_SAFEGUARDS, *_last_check(), *filter(None, [controller.security])],
    )


def _activity(purpose: Purpose, found: Usage | None, classes: dict[str, RetentionClass]) -> Activity:
    usage, terms = found or Usage(), purpose.terms
    return Activity.from_row(
        terms,
        purpose=purpose.name,
        title=str(purpose),
        in_use=found is not None,
        records=usage.records,
        workflows=sorted(usage.workflows),
        kinds=sorted(usage.kinds),
        sensitivity=next((each for each in reversed(Sensitivity) if each in usage.sensitivities), None),
        recipients=Recipients(
            providers=sorted(usage.providers),
            agents_without_provider=sorted(usage.agents_without_provider),
            destinations=sorted(usage.destinations),
            holders=sorted(usage.holders),
            declared=terms.recipients,
        ),
        periods=[_period(classes[code]) for code in sorted(usage.classes & classes.keys())],
        gaps=terms.gaps() if found else [],
    )


def _period(row: RetentionClass) -> ErasurePeriod:
    return ErasurePeriod.from_row(row, retention_class=row.code, period=row.period or None, rule=rule_words(row.rule))


def _last_check() -> list[str]:
    if (check := JournalCheck.objects.exclude(finished_at=None).order_by("id").last()) is None:
        return []
    return [
        f"The journal {'did not verify' if check.fault_count else 'verified'} on {check.finished_at:%Y-%m-%d} (UTC)."
    ]
