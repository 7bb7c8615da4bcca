"""One person's sight of one case, which every page about a case starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from cases.models import Case
from cases.queries import cases
from cases.queries.recovery import recover
from cases.queries.shapes import OutcomeView, RecoveryRecord
from cases.rules.vocabulary import CaseStatus, Origin
from core import clock
from core.errors import NotFound
from core.pages import PageRequest
from core.rules.roles import Role
from retention.queries.access import Reader

CASE_READERS = (Role.REVIEWER, Role.MANAGER, Role.PRIVACY)


@dataclass
class Sight:
    request: PageRequest
    case: Case
    reader: Reader

    @classmethod
    def of(cls, request: PageRequest, case_id: UUID) -> "Sight":
        return cls(request, cases.load(case_id, request.user), Reader(request.user, clock.now()))

    @cached_property
    def record(self) -> RecoveryRecord:
        return recover(self.case, self.reader.by, self.reader.now)[0]

    @cached_property
    def objective(self) -> str | None:
        return self.reader.read_many([self.case.task_id]).text(self.case.task_id, "objective")

    @property
    def decides(self) -> bool:
        return self.reader.by.has(Role.REVIEWER)

    @property
    def is_open(self) -> bool:
        return self.case.status == CaseStatus.OPEN

    @property
    def is_history(self) -> bool:
        return self.case.origin == Origin.TRANSCRIPT

    @property
    def holds_lease(self) -> bool:
        return self.case.leased_to(self.reader.now) == self.reader.by

    def outcome(self, key: str) -> OutcomeView:
        for outcome in self.record.outcomes:
            if outcome.key == key:
                return outcome
        raise NotFound("This case has no outcome with that key.")

    def render(self, template: str, /, **context: Any) -> HttpResponse:
        return render(self.request, template, {"sight": self, "case": self.case, **context})

    def done(self, receipt: str, *, to: str = "case") -> HttpResponse:
        messages.success(self.request, receipt)
        return redirect(to, self.case.pk)
