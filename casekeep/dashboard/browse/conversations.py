"""Cases, grouped by conversation. A conversation has no row: it is content, found by its keyed hash."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, F, Max, OuterRef, Q

from cases.models import Case
from cases.queries.cases import CONVERSATION, visible_to
from cases.rules.vocabulary import CaseStatus
from core import keys
from retention.models import Lookup
from retention.queries.access import Reader

PER_PAGE = 50
# How many cases one page looks through.
MAX_CASES_SCANNED = 500


@dataclass(frozen=True)
class Conversation:
    name: str
    newest: Case
    objective: str | None
    cases: int
    open: int
    active_at: datetime


def recent(reader: Reader, *, before: int | None) -> tuple[list[Conversation], int | None]:
    """A page of conversations, ordered by their newest cases, and the `before` of the next page if there is one."""
    cases = visible_to(reader.by).filter(Exists(Lookup.objects.filter(record=OuterRef("task"))))
    scanned = list((cases.filter(number__lt=before) if before else cases).order_by("-number")[: MAX_CASES_SCANNED + 1])
    older = scanned[MAX_CASES_SCANNED - 1].number if len(scanned) > MAX_CASES_SCANNED else None
    tasks = reader.read_many(case.task_id for case in scanned[:MAX_CASES_SCANNED])
    newest: dict[str, Case] = {}
    for case in scanned[:MAX_CASES_SCANNED]:
        if name := tasks.text(case.task_id, "conversation"):
            newest.setdefault(name, case)

    hashes = {name: keys.pseudonyms(CONVERSATION, name) for name in newest}
    lookups = Lookup.objects.filter(
        key__in=[key for each in hashes.values() for key in each],
        record=F("folder__case__task"),
        record__in=reader.readable(),
    )
    totals = lookups.values("key").annotate(
        cases=Count("pk"),
        open=Count("pk", filter=Q(folder__case__status=CaseStatus.OPEN)),
        newest=Max("folder__case__number"),
        active_at=Max("folder__case__active_at"),
    )
    by_key = {total["key"]: total for total in totals}

    found: list[Conversation] = []
    for name, case in newest.items():
        # More than one, if the secret key was changed while the conversation went on.
        parts = [by_key[key] for key in hashes[name] if key in by_key]
        if not parts or (before and any(part["newest"] >= before for part in parts)):
            continue
        if len(found) == PER_PAGE:
            return found, found[-1].newest.number
        found.append(
            Conversation(
                name,
                newest=case,
                objective=tasks.text(case.task_id, "objective"),
                cases=sum(part["cases"] for part in parts),
                open=sum(part["open"] for part in parts),
                active_at=max(part["active_at"] for part in parts),
            )
        )
    return found, older
