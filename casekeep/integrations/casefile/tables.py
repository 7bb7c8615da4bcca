"""Maps each list in a case file to its model. A new column is exported only once `format` names it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import Model, Q
from pydantic import BaseModel

from casekeep.integrations.casefile import format
from cases import models
from cases.models.checkpoints import PinnedRecord, Statement
from retention.models import Record

Entry = TypeVar("Entry", bound=BaseModel)


@dataclass(frozen=True)
class Table:
    name: str
    entry: type[format.Filed]
    model: type[Model]
    order: str
    path_to_case: str = "case"
    # The rows that are exported, if not all.
    only: tuple[Q, ...] = ()


TABLES = (
    Table("outcomes", format.FiledOutcome, models.Outcome, "position"),
    Table("checkpoints", format.FiledCheckpoint, models.Checkpoint, "number"),
    Table("statements", format.FiledStatement, Statement, "checkpoint__number"),
    Table("pins", format.FiledPin, PinnedRecord, "at"),
    Table("waits", format.FiledWait, models.Wait, "at"),
    Table("questions", format.FiledQuestion, models.Question, "at"),
    Table("comments", format.FiledComment, models.Comment, "at"),
    Table("conflicts", format.FiledConflict, models.Conflict, "raised_at"),
    Table("findings", format.FiledFinding, models.Finding, "at"),
    Table("proposals", format.FiledProposal, models.Proposal, "outcome__position"),
    Table("revisions", format.FiledRevision, models.Revision, "at", "proposal__case"),
    Table("approvals", format.FiledApproval, models.Approval, "at", "revision__proposal__case"),
    Table("refusals", format.FiledRefusal, models.Refusal, "at"),
    Table("attempts", format.FiledAttempt, models.Attempt, "dispatched_at"),
    Table("receipts", format.FiledReceipt, models.Receipt, "at", "attempt__case"),
    Table("verifications", format.FiledVerification, models.Verification, "at", "attempt__case"),
    Table("observations", format.FiledEvidence, models.Observation, "at", "attempt__case"),
    Table("spot_checks", format.FiledSpotCheck, models.SpotCheck, "drawn_at", only=(~Q(result=""),)),
    Table("handoffs", format.FiledHandoff, models.Handoff, "offered_at"),
)


def entry_of(entry: type[Entry], row: Model, **given: Any) -> Entry:
    """Each field that is not given comes from the column of its name, or is null if that has gone."""
    columns = _columns(type(row))
    stored = {
        name: getattr(row, columns[name]) if name in columns else None for name in entry.model_fields.keys() - given
    }
    return entry(**stored, **given)


def values_of(entry: BaseModel, model: type[Model], *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    columns = _columns(model)
    return {
        columns[name]: value.model_dump(mode="json") if isinstance(value, BaseModel) else value
        for name, value in entry
        if name in columns and name not in without
    }


def entries_in(file: format.CaseFile) -> dict[type[Model], list[Any]]:
    parts = {table.model: getattr(file, table.name) for table in TABLES}
    return {models.Case: [file.case], Record: file.records, **parts}


def references_in(file: format.CaseFile) -> Iterator[tuple[Any, UUID]]:
    """Each row that an entry points to, as its model and its identifier."""
    for model, entries in entries_in(file).items():
        for field in model._meta.fields:
            targets = (getattr(entry, field.name, None) for entry in entries if field.is_relation)
            yield from ((field.related_model, id) for id in targets if isinstance(id, UUID))


def _columns(model: type[Model]) -> dict[str, str]:
    return {field.name: field.attname for field in model._meta.fields}
