"""The context that every page about a case starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from cases.actions import leases
from cases.models import Case, Revision
from cases.queries import cases
from cases.queries.brief import brief_from
from cases.queries.case_state import reversible_effects
from cases.queries.proposals import view_revision
from cases.queries.recovery import recover
from cases.queries.schemas import OutcomeView, RecoveryRecord, RevisionView
from cases.rules.brief.structure import Brief
from cases.rules.gate import Ruling
from cases.rules.undo import not_undone
from cases.rules.vocabulary import CaseStatus, Origin
from core.db import clock
from core.errors import NotFound
from core.rules.roles import Role
from core.web.pages import PageRequest
from retention.queries.access import Reader

CASE_READERS = (Role.REVIEWER, Role.MANAGER, Role.PRIVACY)


@dataclass
class CasePage:
    """One case, as the signed-in person may read it."""

    request: PageRequest
    case: Case
    reader: Reader

    @classmethod
    def of(cls, request: PageRequest, case_id: UUID) -> "CasePage":
        return cls(request, cases.load(case_id, request.user), Reader(request.user, clock.now()))

    @cached_property
    def _recovered(self) -> tuple[RecoveryRecord, Ruling]:
        return recover(self.case, self.reader.by, self.reader.now)

    @property
    def record(self) -> RecoveryRecord:
        return self._recovered[0]

    @cached_property
    def brief(self) -> Brief:
        return brief_from(self.case, *self._recovered, self.reader)

    @cached_property
    def undos(self) -> dict[str, str | None]:
        """For each outcome whose effect can be undone and has not been, the action that undoes it."""
        return {each.key: each.undo for each in not_undone(reversible_effects(self.case, self.reader.now))}

    @cached_property
    def objective(self) -> str | None:
        return self.reader.read_many([self.case.task_id]).text(self.case.task_id, "objective")

    @property
    def decides(self) -> bool:
        """Whether to show the reviewer's buttons and forms."""
        return self.reader.by.has(Role.REVIEWER)

    @property
    def is_open(self) -> bool:
        return self.case.status == CaseStatus.OPEN

    @property
    def is_history(self) -> bool:
        return self.case.origin == Origin.TRANSCRIPT

    @property
    def observes(self) -> bool:
        return self.case.workflow.policy.observes and not self.is_history

    @property
    def holds_lease(self) -> bool:
        return self.case.leased_to(self.reader.now) == self.reader.by

    @property
    def lease(self) -> str:
        """This person's lease token. It is empty if they hold none, and an action then refuses it as a lost lease."""
        return leases.token_for(self.case, self.reader.by, self.reader.now) or ""

    def outcome(self, key: str) -> OutcomeView:
        for outcome in self.record.outcomes:
            if outcome.key == key:
                return outcome
        raise NotFound("This case has no outcome with that key.")

    def read_revision(self, revision: Revision) -> RevisionView:
        return view_revision(self.case, revision, self.reader.read_as_written([revision.record_id]))

    def render(self, template: str, /, **context: Any) -> HttpResponse:
        return render(self.request, template, {"case_page": self, "case": self.case, **context})

    def render_form(self, form: forms.Form, title: str, submit: str, **context: Any) -> HttpResponse:
        """A page with one form. `effects` lists what it does, and `destructive` makes its button red."""
        return self.render("cases/decision.html", form=form, title=title, submit=submit, **context)

    def done(self, message: str, *, to: str = "case") -> HttpResponse:
        """Show a success message, and redirect to the named page of this case."""
        messages.success(self.request, message)
        return redirect(to, self.case.pk)
