"""Objections to particular purposes, as the ledger keeps them, so that a restore does not forget one."""

from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import Q

from core import journal, ledger
from retention.actions.folders import set_closed
from retention.actions.lost_requests import lost_request
from retention.actions.objections import apply_objections
from retention.actions.subjects import tag
from retention.models import PrivacyRequest, Subject
from retention.queries import lineage
from retention.queries.requests import about
from retention.queries.subjects import main_rows
from retention.rules.vocabulary import Regime, RequestKind, RequestStatus


class ObjectionChanged(ledger.Change):
    type: Literal["objection.changed"] = "objection.changed"
    request: UUID
    regime: Regime
    received_at: datetime
    due_at: datetime
    # Each as its key and its family.
    subjects: list[tuple[str, str]]
    purposes: list[str]
    # Those that staff said are about the person, though nobody had tagged them.
    records: list[UUID]
    lifted: bool

    @property
    def about(self) -> Hashable:
        return self.request, self.at

    def follows_an_erasure(self) -> bool:
        """Whether the person was erased before this, and had come back."""
        keys = [key for key, _ in self.subjects]
        return Subject.objects.filter(Q(key__in=keys) | Q(alias__in=keys), erased_at__lt=self.at).exists()

    def replay(self, now: datetime) -> None:
        rows = sorted({_living_row(key, family) for key, family in self.subjects})
        if not rows:
            return
        tag(lineage.kin(records=self.records), main_rows(rows))
        request = PrivacyRequest.objects.filter(pk=self.request).first()
        if request is None:
            request = lost_request(self.request, rows, executed_at=self.at, now=now)
            request.kind, request.regime, request.due_at = RequestKind.OBJECTION, self.regime, self.due_at
            request.opened_at = request.received_at = self.received_at
        request.subjects, request.purposes = sorted({*request.subjects, *rows}), self.purposes
        request.executed_at, request.lifted_at = request.executed_at or self.at, self.at if self.lifted else None
        request.status, request.finished_at = RequestStatus.DONE, request.finished_at or self.at
        request.records, request.undecided_subjects = about(rows).count(), []
        request.save()
        set_closed(request.folder, request.finished_at, now=now)
        apply_objections(request.subjects, now=now)
        journal.append(request.pk, "request.replayed", by=None, at=now, about=request.pk)


def record_objection(request: PrivacyRequest, *, now: datetime, records: Sequence[UUID] = ()) -> None:
    """Save an objection that has been executed or lifted, and make every read follow it."""
    request.save()
    apply_objections(request.subjects, now=now)
    living = Subject.objects.filter(pk__in=request.subjects, erased_at=None)
    ObjectionChanged(
        at=now,
        request=request.pk,
        regime=Regime(request.regime),
        received_at=request.received_at,
        due_at=request.due_at,
        subjects=list(living.order_by("pk").values_list("key", "family")),
        purposes=request.purposes,
        records=list(records),
        lifted=request.lifted_at is not None,
    ).append()


def _living_row(key: str, family: str) -> int:
    """One that the backup lacks is made, since it is what remembers the objection."""
    found = Subject.objects.filter(Q(key=key) | Q(alias=key), erased_at=None).first()
    return (found or Subject.objects.create(key=key, family=family)).pk
