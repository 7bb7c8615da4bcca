"""Presenting an attempt's verifications ("looks" at its destination) on pages."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

from cases.models import Attempt
from cases.queries.schemas import RevisionView, VerificationView
from cases.rules.vocabulary import AttemptStatus, Sighting
from reconciliation.connectors.base import EFFECT_FIELDS
from reconciliation.queries.connections import health_of
from reconciliation.rules.faults import Fault

SIGHTINGS: dict[str, str] = {
    Sighting.FOUND: "Found",
    Sighting.ABSENT: "Not found",
    Sighting.INCONCLUSIVE: "Could not tell",
    Sighting.PENDING: "Found, not yet finished",
    Sighting.DECLINED: "Declined by the destination",
    Sighting.DIFFERENT: "Found with other fields",
    Sighting.SEVERAL: "Found more than once",
}


@dataclass(frozen=True)
class LookGroup:
    """Looks in a row that showed the same thing."""

    look: VerificationView
    count: int
    until: datetime

    @property
    def title(self) -> str:
        return f"Resolved as {self.look.resolution}" if self.look.resolution else SIGHTINGS[self.look.sighting]

    @property
    def fault(self) -> dict[str, Any] | None:
        look = self.look
        explained = isinstance(look.evidence, dict) and "explanation" in look.evidence
        return look.evidence if explained and not look.by and look.sighting == Sighting.INCONCLUSIVE else None


@dataclass(frozen=True)
class FieldComparison:
    field: str
    approved: Any
    observed: Any
    reported: bool
    differs: bool


def group_repeats(looks: list[VerificationView]) -> list[LookGroup]:
    groups = [list(group) for _, group in groupby(looks, lambda look: look.model_dump(exclude={"at", "looked_at"}))]
    return [LookGroup(group[0], len(group), group[-1].looked_at) for group in groups]


def side_by_side(approved: RevisionView, looks: list[VerificationView]) -> list[FieldComparison]:
    """The approved fields beside the latest that contradicted them or, if none did, the latest that were seen."""
    with_fields = [look for look in looks if isinstance(look.observed, dict) and look.observed]
    if not with_fields or approved.subject is None:
        return []
    look = ([each for each in with_fields if each.different] or with_fields)[-1]
    values = {name: getattr(approved, name) for name in EFFECT_FIELDS}
    # A readback may give arguments beside the other fields.
    values |= {name: approved.arguments[name.partition(".")[2]] for name in look.different if name not in EFFECT_FIELDS}
    keys = {name: name.removeprefix("arguments.") for name in values}
    return [
        FieldComparison(key, values[name], look.observed.get(key), key in look.observed, name in look.different)
        for name, key in keys.items()
        if values[name] or key in look.observed
    ]


def looks_summary(row: Any) -> str:
    """How often it was looked for, and the last result. `row` comes from `with_looks`."""
    if not row.looks:
        return "No look yet"
    count = "once" if row.looks == 1 else f"{row.looks:,} times"
    return f"Looked {count}; last: {SIGHTINGS[row.last_sighting].lower()}"


def connector_problem(attempt: Attempt, now: datetime) -> str | None:
    """What keeps the attempt's connector from settling it, if anything."""
    connection = getattr(attempt.revision.destination, "connection", None)
    if connection is None or attempt.imported or attempt.manual or attempt.status == AttemptStatus.DISPUTED:
        return None
    if (fault := health_of(connection).read_fault) is None:
        return None
    quiet_until = attempt.quiet_until()
    # Until the quiet period ends, "not found" is what a sound connector says too.
    return None if fault == Fault.UNPROVEN and quiet_until and now < quiet_until else fault.explanation
