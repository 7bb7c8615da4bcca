"""The record of processing as a table: a row for each purpose, each complete in itself."""

from collections.abc import Iterable

from casekeep.dashboard.accountability.forms import LABELS
from casekeep.dashboard.accountability.record import Activity, ProcessingRecord
from core.tables.writing import Value

_CONTROLLER = ("name", "contact", "joint_controllers", "representative", "officer")
HEADINGS = (
    "Purpose",
    *(LABELS[name] for name in ("description", "legal_basis", "basis_detail", "people", "data")),
    *("Workflows", "Kinds of record", "Strictest sensitivity", "Records kept"),
    *("Model providers", "Destinations", "Holders of copies", LABELS["recipients"], LABELS["transfers"]),
    *("Erasure periods", "Still to fill in", "Recipients set up, with no data yet", "Security measures"),
    *(LABELS[name] for name in _CONTROLLER),
    "Made at (UTC)",
)


def rows(record: ProcessingRecord) -> list[list[Value]]:
    shared = [
        _lines(record.other_recipients),
        _lines(record.security),
        *(getattr(record.controller, name) for name in _CONTROLLER),
        f"{record.made_at:%Y-%m-%d %H:%M}",
    ]
    return [
        [*_cells(each), _lines(LABELS[name] for name in [*each.gaps, *record.controller.gaps]), *shared]
        for each in record.activities
    ]


def _cells(activity: Activity) -> list[Value]:
    to = activity.recipients
    return [
        activity.title,
        activity.description,
        activity.legal_basis.words if activity.legal_basis else "",
        activity.basis_detail,
        activity.people,
        activity.data,
        _lines(activity.workflows),
        _lines(activity.kinds),
        str(activity.sensitivity or ""),
        activity.records,
        _lines([*to.providers, *(f"Not declared by {agent}" for agent in to.agents_without_provider)]),
        _lines(to.destinations),
        _lines(to.holders),
        _lines(to.declared),
        activity.transfers,
        _lines(f"{each.name}: {each.rule}{' (a legal duty)' * each.legal_duty}" for each in activity.periods),
    ]


def _lines(texts: Iterable[str]) -> str:
    return "\n".join(texts)
