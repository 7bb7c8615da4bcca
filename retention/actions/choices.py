"""What staff check and decide about a request, so that it touches nobody else's data unseen."""

from collections.abc import Sequence
from typing import Annotated, Self, TypeVar
from uuid import UUID

from pydantic import Field, model_validator

from core.db.transactions import action
from core.errors import Conflict, Invalid
from core.models import Actor
from core.rules.types import Request
from retention.actions.execution import carry_out, conclude, locked_plan, require_previewed
from retention.actions.identifiers import change_identifiers, forget_void_decisions
from retention.actions.requests import Handling, handle
from retention.models import PrivacyRequest
from retention.queries import packages
from retention.queries.access import Reader
from retention.queries.plans import Plan
from retention.rules.vocabulary import RequestKind, RequestStatus

Ids = Annotated[list[UUID], Field(max_length=1000)]
T = TypeVar("T", int, UUID)


class Decisions(Request):
    same_person: Ids = []
    """Those of the preview's `similar` and `suggestions` who are the requester."""
    other_people: Ids = []
    """Those who are not."""
    keep: Ids = []
    """For an erasure, records to keep as another person's: from the preview's `undecided_records` or `shared`."""
    erase: Ids = []
    """Those to erase with the rest."""
    preview: Annotated[str, Field(max_length=100)] | None = None
    """The `digest` of the preview that you read. If it has changed since, nothing is done."""

    @model_validator(mode="after")
    def _decides_each_once(self) -> Self:
        if not (self.same_person or self.other_people or self.keep or self.erase):
            raise ValueError("Give at least one decision.")
        if set(self.same_person) & set(self.other_people) or set(self.keep) & set(self.erase):
            raise ValueError("One of these is decided both ways. Put it in one list.")
        return self


@action
def decide(*, request_id: UUID, decisions: Decisions, by: Actor) -> PrivacyRequest:
    """Save staff's decisions. If the request has run they apply at once, and a package that grows is withdrawn."""
    with handle(request_id, by) as handling:
        request = handling.request
        if request.finished_at:
            raise Conflict(f"This request is {request.status}, so nothing is left to decide.", code="not_open")
        _record(decisions, _plan(handling, decisions.preview), handling)
        counts = {name: len(ids) for name, ids in decisions if isinstance(ids, list) and ids}
        handling.note("request.decided", counts=counts)
        plan = _plan(handling)
        if not request.executed_at:
            forget_void_decisions(handling)
            if not set(decisions.keep).intersection(request.keep) <= set(plan.spared):
                raise Invalid({"keep": "One of these was made from a record that is to be erased, so it must go too."})
        elif plan.spreads:
            if any(not each.executed_at for each in plan.access_requests):
                detail = "That subject has an open access request, which this would leave with nothing to give."
                raise Conflict(f"{detail} Answer or reject it first.", code="access_request_open")
            carry_out(plan, by=by)
        elif decisions.same_person:
            request.status, request.executed_at, request.executed_by = RequestStatus.OPEN, None, None
            request.undecided_subjects, request.checked = [], _with(request.checked or [], [], without=request.withheld)
            handling.note("request.reopened")
        else:
            request.undecided_subjects = plan.undecided_subjects
            conclude(request, now=handling.now)
        return request


@action
def note_checked(*, request_id: UUID, records: Sequence[UUID], by: Actor) -> None:
    """Remember which records staff were shown. Any that come later must be shown before the request runs."""
    with handle(request_id, by) as handling:
        if (request := handling.request).status == RequestStatus.OPEN:
            request.checked = sorted({*(request.checked or ()), *records})


@action
def leave_out(*, request_id: UUID, records: Sequence[UUID], among: Sequence[UUID] = (), by: Actor) -> PrivacyRequest:
    """Keep `records` and their kin out of an access request's package, and put the rest of `among` back in."""
    with handle(request_id, by) as handling:
        request = handling.request
        if request.acts_as != RequestKind.ACCESS:
            raise Conflict("Only an access request has a package to leave records out of.", code="not_access")
        plan = Plan(request, handling.now)
        if plan.candidates.filter(pk__in=records).count() < len(set(records)):
            raise Invalid({"records": "One of these is not in the package. Choose from the subject's records."})
        if request.checked is None:
            request.checked = list(plan.to_check.values_list("pk", flat=True))
        chosen = _with(request.left_out, records, without=among)
        if chosen != request.left_out:
            request.left_out = chosen
            handling.note("request.package_changed")
            if request.executed_at:
                request.records = packages.contents(request).count()
        return request


def _plan(handling: Handling, preview: str | None = None) -> Plan:
    """Deciding on an open request changes no record, so it needs no lock on subjects whose number may yet grow."""
    if handling.request.executed_at:
        return locked_plan(handling.request, preview=preview)
    return require_previewed(Plan(handling.request, handling.now), preview)


def _record(decisions: Decisions, plan: Plan, handling: Handling) -> None:
    request, rows = plan.request, {each.id: each.subject.pk for each in plan.similar}
    suggested = {each.shown.id: each for each in plan.suggested(Reader(handling.by, plan.now, logged=False))}
    for field in ("same_person", "other_people"):
        if not set(getattr(decisions, field)) <= {*rows, *suggested}:
            remedy = "Choose from the preview's similar and suggestions."
            raise Invalid({field: f"One of these is not waiting for a decision. {remedy}"})
    for field in ("keep", "erase"):
        if plan.keepable.filter(pk__in=(ids := set(getattr(decisions, field)))).count() < len(ids):
            raise Invalid({field: "One of these is not another person's to keep. Choose from the preview's shared."})
    same, other = ([rows[id] for id in ids if id in rows] for ids in (decisions.same_person, decisions.other_people))
    confirmed = [suggested[id] for id in decisions.same_person if id in suggested]
    same += [each.row for each in confirmed if each.row and not each.shown.subject]
    request.dismissed = sorted({*request.dismissed, *suggested.keys() & decisions.other_people})
    request.same_person = _with(request.same_person, same, without=other)
    request.other_people = _with(request.other_people, other, without=same)
    request.keep = _with(request.keep, decisions.keep, without=decisions.erase)
    request.erase = _with(request.erase, decisions.erase, without=decisions.keep)
    if spelt := [each.shown.subject for each in confirmed if each.shown.subject]:
        change_identifiers(handling, [*plan.identifiers, *spelt])


def _with(earlier: Sequence[T], new: Sequence[T], *, without: Sequence[T]) -> list[T]:
    return sorted(set(earlier).difference(without).union(new))
